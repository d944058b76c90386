#include "kernel/event_fd.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/core/error.hpp"
#include "kernel/open_failure.hpp"

namespace hodo::kernel {
namespace {

void check_ioctl(int status, std::string_view action, std::string_view remedy = "") {
  if (status == 0) return;
  const int code = errno;
  throw system_error(fmt::format("cannot {}", action), code, std::string{remedy});
}

}  // namespace

std::size_t parse_readings(std::span<const std::uint64_t> words, std::uint64_t read_format,
                           std::span<Reading> out) noexcept {
  std::size_t next = 0;
  const auto take = [&]() -> std::uint64_t { return next++ < words.size() ? words[next - 1] : 0; };
  const auto take_if = [&](std::uint64_t flag) { return (read_format & flag) != 0 ? take() : 0; };

  const bool grouped = (read_format & PERF_FORMAT_GROUP) != 0;
  const std::uint64_t first = take();
  const std::uint64_t enabled = take_if(PERF_FORMAT_TOTAL_TIME_ENABLED);
  const std::uint64_t running = take_if(PERF_FORMAT_TOTAL_TIME_RUNNING);
  const std::size_t wanted = std::min<std::uint64_t>(grouped ? first : 1, out.size());
  for (std::size_t i = 0; i < wanted; ++i) {
    const Reading reading{grouped ? take() : first, enabled, running, take_if(PERF_FORMAT_ID),
                          take_if(PERF_FORMAT_LOST)};
    if (next > words.size()) return i;
    out[i] = reading;
  }
  return wanted;
}

OpenAttempt EventFd::try_open(perf_event_attr attr, Target target, const EventFd* leader) noexcept {
  attr.size = sizeof attr;
  // Newer kernels refuse a call chain without privilege unless it too leaves the kernel out.
  if (attr.exclude_kernel && (attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0) attr.exclude_callchain_kernel = 1;
  const bool in_cgroup = target.cgroup_fd >= 0;
  const unsigned long flags = PERF_FLAG_FD_CLOEXEC | (in_cgroup ? PERF_FLAG_PID_CGROUP : 0);
  const long fd = ::syscall(SYS_perf_event_open, &attr, in_cgroup ? target.cgroup_fd : target.tid, target.cpu,
                            leader != nullptr ? leader->fd() : -1, flags);
  if (fd < 0) return {std::nullopt, errno};
  return {EventFd{UniqueFd{static_cast<int>(fd)}, attr.read_format}, 0};
}

EventFd EventFd::open(const perf_event_attr& attr, std::string_view name, Target target, const EventFd* leader) {
  auto attempt = try_open(attr, target, leader);
  if (!attempt.event) throw explain_open_failure(attempt.error, attr, target, probe_host()).to_error(name);
  return std::move(*attempt.event);
}

bool EventFd::enable() const noexcept { return ::ioctl(fd(), PERF_EVENT_IOC_ENABLE, 0) == 0; }

bool EventFd::disable() const noexcept { return ::ioctl(fd(), PERF_EVENT_IOC_DISABLE, 0) == 0; }

bool EventFd::set_period(std::uint64_t period) const noexcept {
  return ::ioctl(fd(), PERF_EVENT_IOC_PERIOD, &period) == 0;
}

std::uint64_t EventFd::id() const {
  std::uint64_t id = 0;
  check_ioctl(::ioctl(fd(), PERF_EVENT_IOC_ID, &id), "read an event's id");
  return id;
}

void EventFd::set_output(const EventFd& owner) const {
  check_ioctl(::ioctl(fd(), PERF_EVENT_IOC_SET_OUTPUT, owner.fd()), "share a ring buffer between events");
}

void EventFd::set_filter(const std::string& filter) const {
  const std::string action = fmt::format("set the filter '{}'", filter);
  check_ioctl(::ioctl(fd(), PERF_EVENT_IOC_SET_FILTER, filter.c_str()), action,
              "check its syntax, and that the event takes filters");
}

bool EventFd::move_breakpoint(perf_event_attr attr) const noexcept {
  attr.size = sizeof attr;
  return ::ioctl(fd(), PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attr) == 0;
}

std::optional<Reading> EventFd::read() const noexcept {
  Reading reading;
  if (read_group({&reading, 1}) == 0) return std::nullopt;
  return reading;
}

std::size_t EventFd::read_group(std::span<Reading> out) const noexcept {
  // A group read fails with ECHILD for the moment in which an inheriting task is half created or half gone.
  constexpr int max_attempts = 1000;
  std::array<std::uint64_t, 3 + 3 * max_group_size> words;
  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    const ssize_t size = ::read(fd(), words.data(), sizeof words);
    if (size >= 0) {
      return parse_readings({words.data(), static_cast<std::size_t>(size) / sizeof words[0]}, read_format_, out);
    }
    if (errno != ECHILD && errno != EINTR) break;
    ::sched_yield();
  }
  return 0;
}

perf_event_attr dummy_event_attr() noexcept {
  perf_event_attr attr{};
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_DUMMY;
  attr.disabled = 1;
  attr.exclude_kernel = 1;
  attr.exclude_hv = 1;
  return attr;
}

bool can_read_lost() noexcept {
  perf_event_attr attr = dummy_event_attr();
  attr.read_format = PERF_FORMAT_LOST;
  return EventFd::try_open(attr, Target::self()).event.has_value();
}

}  // namespace hodo::kernel
