#include "cli/process_setup.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <string_view>

#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "cli/outcome.hpp"
#include "kernel/spare_descriptors.hpp"
#include "kernel/system.hpp"

namespace hodo::cli {
namespace {

/// The next file to be opened would take a closed stream's number, and get what was meant for the stream. Using the
/// stand-in fails just as using a closed descriptor does.
void occupy_closed_streams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/", O_PATH | O_CLOEXEC);
  }
}

/// A file in /proc or /sys that cannot be opened passes for absent, so a few descriptors must always be free.
void require_spare_descriptors() {
  constexpr std::size_t needed = 5;
  if (kernel::reserve_descriptors(needed).size() == needed) return;
  kernel::raise_descriptor_limit();
  if (kernel::reserve_descriptors(needed).size() < needed) throw system_error("cannot start", EMFILE);
}

/// A stack that cannot grow is a crash. This grows it by a system call's write, which only fails.
void grow_stack() {
  constexpr std::uintptr_t deepest_use = 1 << 20;
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (rlimit limit{}; ::getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur < 2 * deepest_use) return;
  if (::syscall(SYS_uname, here - deepest_use) != 0) throw std::bad_alloc{};
}

void fit_to_address_limit() {
  if (rlimit limit{}; ::getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return;
  // Each thread's heap would take 64 MiB of address space before it holds anything.
  ::mallopt(M_ARENA_MAX, 1);
  grow_stack();
}

/// The system call then fails with an error. Unlike SIG_IGN, a handler does not outlive exec.
void survive(int signal) {
  struct sigaction action{};
  ::sigaction(signal, nullptr, &action);
  if (action.sa_handler == SIG_IGN) return;
  action.sa_handler = [](int) {};
  action.sa_flags = SA_RESTART;
  ::sigaction(signal, &action, nullptr);
}

/// Recordings and binaries are mapped, so this is how a failed read shows.
void explain_bus_error(int /*signal*/) {
  constexpr std::string_view message =
      "hodo: error: cannot read a recording or a binary: it was cut short while in use, or its disk failed\n"
      "  remedy: run the command again once nothing is writing to it\n";
  (void)write_fully(STDERR_FILENO, to_bytes(message));
  ::_exit(exit_no_result);
}

}  // namespace

void set_up_process() {
  occupy_closed_streams();
  require_spare_descriptors();
  fit_to_address_limit();
  survive(SIGPIPE);
  survive(SIGXFSZ);
  (void)std::signal(SIGBUS, explain_bus_error);
}

}  // namespace hodo::cli
