#include "kernel/signals.hpp"

#include <pthread.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <cerrno>

#include "base/core/error.hpp"

namespace hodo::kernel {
namespace {

sigset_t signal_set_of(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : signals) sigaddset(&set, number);
  return set;
}

}  // namespace

SignalWatch::SignalWatch(std::initializer_list<int> signals) {
  sigset_t watched = signal_set_of(signals);
  // A blocked signal is queued even if ignored, which would undo nohup.
  struct sigaction on_hangup{};
  ::sigaction(SIGHUP, nullptr, &on_hangup);
  if (on_hangup.sa_handler == SIG_IGN) sigdelset(&watched, SIGHUP);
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

BlockedSignals::BlockedSignals(const sigset_t& blocked) noexcept : blocked_{blocked} {
  ::pthread_sigmask(SIG_BLOCK, &blocked_, &before_);
}

BlockedSignals::BlockedSignals(std::initializer_list<int> signals) noexcept : BlockedSignals(signal_set_of(signals)) {}

BlockedSignals BlockedSignals::all() noexcept {
  sigset_t every;
  sigfillset(&every);
  return BlockedSignals(every);
}

BlockedSignals::~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

void BlockedSignals::discard_pending() const noexcept {
  const timespec at_once{};
  while (::sigtimedwait(&blocked_, nullptr, &at_once) > 0) {
  }
}

}  // namespace hodo::kernel
