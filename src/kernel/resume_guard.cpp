#include "kernel/resume_guard.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <csignal>

#include "base/core/error.hpp"
#include "kernel/child.hpp"

namespace hodo::kernel {
namespace {

constexpr int tid_words = (1 << 22) / 64;  // No thread id reaches 2^22.
constexpr std::size_t tid_bitmap_bytes = tid_words * sizeof(std::uint64_t);

void resume_listed(const std::uint64_t* listed) {
  for (int word = 0; word < tid_words; ++word) {
    for (auto bits = listed[word]; bits != 0; bits &= bits - 1) ::kill(word * 64 + std::countr_zero(bits), SIGCONT);
  }
}

[[noreturn]] void run_guard(int tracer_pidfd, const std::uint64_t* listed) {
  sigset_t all;
  sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  ::setsid();
  ::prctl(PR_SET_NAME, "resume-guard");
  // A descriptor left open here would keep an event, or the user's pipe, alive.
  ::dup2(tracer_pidfd, 0);
  ::closefrom(1);
  pollfd tracer{0, POLLIN, 0};
  TEMP_FAILURE_RETRY(::poll(&tracer, 1, -1));
  resume_listed(listed);
  ::_exit(0);
}

}  // namespace

ResumeGuard::ResumeGuard() {
  const auto self = open_pidfd(::getpid());
  void* memory = ::mmap(nullptr, tid_bitmap_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc{};
  listed_ = static_cast<std::uint64_t*>(memory);
  // A fork that sends no signal at its end, so that it is never taken for one of the measured command's orphans.
  guard_ = static_cast<pid_t>(::syscall(SYS_clone, 0, nullptr, nullptr, nullptr, nullptr));
  if (guard_ == 0) run_guard(self.get(), listed_);
  if (guard_ > 0) return;
  const int code = errno;
  ::munmap(listed_, tid_bitmap_bytes);
  throw system_error("cannot start the process that guards the target", code, "check 'ulimit -u'");
}

ResumeGuard::~ResumeGuard() {
  resume_listed(listed_);
  ::kill(guard_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(guard_, nullptr, __WALL));
  ::munmap(listed_, tid_bitmap_bytes);
}

void ResumeGuard::add(pid_t tid) noexcept { listed_[tid / 64] |= std::uint64_t{1} << tid % 64; }

void ResumeGuard::remove(pid_t tid) noexcept { listed_[tid / 64] &= ~(std::uint64_t{1} << tid % 64); }

}  // namespace hodo::kernel
