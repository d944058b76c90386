#include "kernel/signals.hpp"

#include <pthread.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"

namespace hodo::kernel {

SignalWatch::SignalWatch(std::initializer_list<int> signals) {
  sigset_t watched;
  sigemptyset(&watched);
  for (const int number : signals) {
    // A blocked signal is queued even if ignored, which would undo nohup.
    struct sigaction action{};
    ::sigaction(number, nullptr, &action);
    if (number != SIGHUP || action.sa_handler != SIG_IGN) sigaddset(&watched, number);
  }
  fd_ = UniqueFd{::signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK)};
  if (!fd_) throw system_error("cannot watch for signals", errno);
  ::pthread_sigmask(SIG_BLOCK, &watched, &original_mask_);
}

SignalWatch::~SignalWatch() {
  while (take()) {
  }
  ::pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
}

std::optional<CaughtSignal> SignalWatch::take() noexcept {
  signalfd_siginfo info{};
  if (::read(fd(), &info, sizeof info) != sizeof info) return std::nullopt;
  return CaughtSignal{static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL};
}

}  // namespace hodo::kernel
