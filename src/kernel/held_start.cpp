#include "kernel/held_start.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cerrno>
#include <thread>

namespace hodo::kernel {
namespace {

/// Holds one thread by ptrace, and leaves its exit status to its owner.
class Tracee {
 public:
  explicit Tracee(pid_t pid) : pid_{pid} {
    if (::ptrace(PTRACE_SEIZE, pid, nullptr, PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD) != 0)
      throw system_error("cannot hold the command until its code is loaded", errno,
                         "start the program first and use -p, or run as root");
  }
  Tracee(const Tracee&) = delete;
  Tracee& operator=(const Tracee&) = delete;
  ~Tracee() {
    if (!is_stopped_ && ::ptrace(PTRACE_INTERRUPT, pid_, nullptr, nullptr) == 0) look(0);
    ::ptrace(PTRACE_DETACH, pid_, nullptr, signal_);
  }

  void look(int flags = WNOHANG) {
    siginfo_t info{};
    has_ended_ = ::waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WSTOPPED | WNOWAIT | flags) != 0 ||
                 (info.si_pid != 0 && info.si_code != CLD_TRAPPED);
    int status = 0;
    is_stopped_ = !has_ended_ && info.si_pid != 0 && ::waitpid(pid_, &status, 0) == pid_;
    const bool is_signal = is_stopped_ && status >> 16 == 0 && WSTOPSIG(status) != (SIGTRAP | 0x80);
    signal_ = is_signal ? WSTOPSIG(status) : 0;
  }
  void resume() {
    if (std::exchange(is_stopped_, false)) ::ptrace(PTRACE_SYSCALL, pid_, nullptr, std::exchange(signal_, 0));
  }
  [[nodiscard]] bool is_stopped() const { return is_stopped_; }
  [[nodiscard]] bool has_ended() const { return has_ended_; }

 private:
  pid_t pid_;
  long signal_ = 0;
  bool is_stopped_ = false;
  bool has_ended_ = false;
};

}  // namespace

void release_in_steps(Child& child, const std::function<bool()>& is_done) {
  using namespace std::chrono_literals;
  Tracee tracee{child.pid()};
  child.release([&] {
    // Only a signal stops it before the exec.
    tracee.resume();
    tracee.look();
  });
  for (const auto deadline = std::chrono::steady_clock::now() + 2s; std::chrono::steady_clock::now() < deadline;
       tracee.resume()) {
    if (!tracee.is_stopped()) tracee.look();
    if (tracee.has_ended() || (tracee.is_stopped() && is_done())) return;
    if (!tracee.is_stopped()) std::this_thread::sleep_for(20us);
  }
}

}  // namespace hodo::kernel
