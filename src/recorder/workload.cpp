#include "recorder/workload.hpp"

#include <poll.h>

#include <array>

namespace hodo::recorder {

bool asks_to_end(kernel::CaughtSignal signal) {
  return signal.number == SIGINT || signal.number == SIGTERM || signal.number == SIGHUP || signal.number == SIGQUIT;
}

Workload::Workload(const std::vector<std::string>& command, const kernel::ChildOptions& options) {
  if (!command.empty()) child_.emplace(kernel::Child::hold(command, options));
}

void Workload::release() {
  if (child_) child_->release();
}

void Workload::interrupt(kernel::CaughtSignal signal) {
  interrupted_by_ = signal.number;
  if (child_ && !signal.from_terminal) child_->send_signal(signal.number);
}

int Workload::end(kernel::SignalWatch& signals) {
  constexpr int patience_ms = 10'000;
  if (!child_) return 0;
  if (const auto status = child_->try_wait()) return status->shell_code();
  child_->send_signal(SIGTERM);
  std::array<pollfd, 2> entries{{{fd(), POLLIN, 0}, {signals.fd(), POLLIN, 0}}};
  while (::poll(entries.data(), entries.size(), patience_ms) > 0 && entries[0].revents == 0) {
    if (const auto signal = signals.take(); signal && asks_to_end(*signal)) break;
  }
  child_->send_signal(SIGKILL);
  const auto status = child_->wait();
  if (status.signal != SIGTERM && status.signal != SIGKILL) return status.shell_code();
  return interrupted_by_ != 0 ? 128 + interrupted_by_ : 0;
}

}  // namespace hodo::recorder
