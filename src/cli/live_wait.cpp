#include "cli/live_wait.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <climits>

#include "kernel/child.hpp"

namespace hodo::cli {

LiveWait::LiveWait(Pid pid) : process_{kernel::open_pidfd(raw(pid))} {}

LiveWait::Cause LiveWait::until(std::chrono::steady_clock::time_point deadline, int key_fd) {
  std::array<pollfd, 3> sources{{{signals_.fd(), POLLIN, 0}, {process_.get(), POLLIN, 0}, {key_fd, POLLIN, 0}}};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now()).count();
  ::poll(sources.data(), sources.size(), static_cast<int>(std::clamp<long>(left, 0, INT_MAX)));
  if (sources[0].revents != 0) return Cause::interrupt;
  if (sources[1].revents != 0) return Cause::process_ended;
  return sources[2].revents != 0 ? Cause::key : Cause::time;
}

}  // namespace hodo::cli
