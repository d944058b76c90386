#include "kernel/guard.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "kernel/child.hpp"

namespace hodo::kernel {

Guard::Guard(const char* name, const std::function<void()>& tidy, int kept) {
  const auto self = open_pidfd(::getpid());
  // A fork that sends no signal at its end, so that it is never taken for one of the measured command's orphans.
  pid_ = static_cast<pid_t>(::syscall(SYS_clone, 0, nullptr, nullptr, nullptr, nullptr));
  if (pid_ < 0) throw system_error("cannot start the process that guards the target", errno, "check 'ulimit -u'");
  if (pid_ > 0) return;
  sigset_t all;
  sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  ::setsid();
  ::prctl(PR_SET_NAME, name);
  // A descriptor left open here would keep an event, or the user's pipe, alive.
  ::dup2(self.get(), STDIN_FILENO);
  ::closefrom(::dup2(kept, STDOUT_FILENO) < 0 ? 1 : 2);
  pollfd guarded{STDIN_FILENO, POLLIN, 0};
  TEMP_FAILURE_RETRY(::poll(&guarded, 1, -1));
  tidy();
  ::_exit(0);
}

Guard::~Guard() {
  ::kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, __WALL));
}

}  // namespace hodo::kernel
