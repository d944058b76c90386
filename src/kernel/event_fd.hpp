// One open perf event. This is the only place that calls perf_event_open.
#pragma once

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/io/unique_fd.hpp"

namespace hodo::kernel {

/// What an event watches.
struct Target {
  pid_t tid = 0;       ///< 0: the calling thread; -1: whatever runs on `cpu`.
  int cpu = -1;        ///< -1: wherever `tid` runs.
  int cgroup_fd = -1;  ///< An open cgroup folder, in place of `tid`.

  [[nodiscard]] static constexpr Target self() { return {}; }
  [[nodiscard]] static constexpr Target thread(pid_t tid, int cpu = -1) { return {tid, cpu, -1}; }
  [[nodiscard]] static constexpr Target whole_cpu(int cpu) { return {-1, cpu, -1}; }
  bool operator==(const Target&) const = default;
};

/// The read format that makes a Reading complete.
inline constexpr std::uint64_t read_with_times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

/// A counter's totals since it was opened. Fields that its read format leaves out are 0.
struct Reading {
  std::uint64_t value = 0;
  std::uint64_t time_enabled_ns = 0;
  std::uint64_t time_running_ns = 0;
  std::uint64_t id = 0;
  std::uint64_t lost = 0;
};

/// Fills `out` from the words that read() or a sample gives for `read_format`; returns how many it filled.
std::size_t parse_readings(std::span<const std::uint64_t> words, std::uint64_t read_format,
                           std::span<Reading> out) noexcept;

struct OpenAttempt;

class EventFd {
 public:
  /// Opens an event, or throws an Error that names it, the cause and the remedy. Sets `attr.size`.
  [[nodiscard]] static EventFd open(const perf_event_attr& attr, std::string_view name, Target target,
                                    const EventFd* leader = nullptr);
  /// The same for callers that have a fallback; see explain_open_failure().
  [[nodiscard]] static OpenAttempt try_open(perf_event_attr attr, Target target,
                                            const EventFd* leader = nullptr) noexcept;

  [[nodiscard]] int fd() const noexcept { return fd_.get(); }

  /// Moves the descriptor to a number of at least `lowest`; false if none is free.
  [[nodiscard]] bool renumber(int lowest) noexcept {
    UniqueFd moved{::fcntl(fd(), F_DUPFD_CLOEXEC, lowest)};
    if (!moved) return false;
    fd_ = std::move(moved);
    return true;
  }

  // These three never throw and are safe in a signal handler. They return false, with errno set, if refused.
  bool enable() const noexcept;
  bool disable() const noexcept;
  /// Call it between disable() and enable(), or a software event overflows at its very next occurrence.
  bool set_period(std::uint64_t period) const noexcept;

  [[nodiscard]] std::uint64_t id() const;
  /// Sends this event's records to the ring of `owner`, which must be mapped already.
  void set_output(const EventFd& owner) const;
  /// A tracepoint filter or an address filter, in the kernel's syntax.
  void set_filter(const std::string& filter) const;
  /// Points a breakpoint and its inherited copies elsewhere. Only `bp_*` and `disabled` may differ from its attr.
  [[nodiscard]] bool move_breakpoint(perf_event_attr attr) const noexcept;

  /// This event's totals (the leader's, with PERF_FORMAT_GROUP); nothing if a pinned event lost its counter.
  [[nodiscard]] std::optional<Reading> read() const noexcept;
  /// One system call for a leader opened with PERF_FORMAT_GROUP and all its members, in the order they were
  /// opened. Returns how many of `out` it filled: 0 on failure. Allocates nothing.
  std::size_t read_group(std::span<Reading> out) const noexcept;

  static constexpr std::size_t max_group_size = 128;

 private:
  EventFd(UniqueFd fd, std::uint64_t read_format) : fd_{std::move(fd)}, read_format_{read_format} {}

  UniqueFd fd_;
  std::uint64_t read_format_;
};

struct OpenAttempt {
  std::optional<EventFd> event;
  int error = 0;  ///< The errno, when there is no event.
};

/// A disabled user-mode event that counts nothing: a clock for its target, or the owner of a ring.
[[nodiscard]] perf_event_attr dummy_event_attr() noexcept;

/// Whether this kernel knows PERF_FORMAT_LOST (Linux 6.0). Opens an event to find out.
[[nodiscard]] bool can_read_lost() noexcept;

}  // namespace hodo::kernel
