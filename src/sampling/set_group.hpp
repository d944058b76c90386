#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernel/event_fd.hpp"
#include "sampling/thread_plan.hpp"

namespace hodo::sampling {

/// How the kernel makes a thread halt at an overflow, so that its next period can be set before its next event.
struct Interruption {
  enum class Kind : std::uint8_t {
    trap,  ///< SIGTRAP with `data`, for a handler in the thread itself.
    stop,  ///< SIGSTOP, which a tracer intercepts. No thread can block it.
  };
  Kind kind = Kind::trap;
  std::uint64_t data = 0;
};

/// One set's events in one thread, as a group of the kernel's. Its values carry on across `close` and `open`.
/// Nothing but the constructor allocates, so a signal handler may use it.
class SetGroup {
 public:
  struct Values {
    std::array<std::uint64_t, max_set_size> counts{};
    std::uint64_t enabled_ns = 0;
    std::uint64_t running_ns = 0;
  };
  struct Failure {
    int error = 0;
    const Member* member = nullptr;
  };

  explicit SetGroup(const PlannedSet& set) : set_{&set} { events_.reserve(set.members.size()); }

  /// Opens the group disabled, or to be enabled by the thread's next exec, with its samples going to `ring_owner`.
  [[nodiscard]] std::optional<Failure> open(pid_t tid, Interruption interruption, const kernel::EventFd& ring_owner,
                                            bool enable_on_exec) noexcept;
  void close() noexcept;
  [[nodiscard]] bool is_open() const noexcept { return !events_.empty(); }

  /// Sends SIGSTOP to `tid` at each overflow from now on, or to nobody.
  void stop_at_overflows(std::optional<pid_t> tid) const noexcept;
  void set_enabled(bool enabled) const noexcept;
  /// Starts a new period.
  void set_period(std::size_t member, std::uint64_t period) const noexcept;

  [[nodiscard]] Values read() const noexcept;
  /// A member's count, given the value that the kernel put in a sample.
  [[nodiscard]] std::uint64_t count_of(std::size_t member, std::uint64_t sampled_value) const noexcept {
    return earlier_.counts[member] + sampled_value;
  }
  [[nodiscard]] std::optional<std::size_t> member_with_id(std::uint64_t id) const noexcept;

 private:
  const PlannedSet* set_;
  std::vector<kernel::EventFd> events_;
  std::array<std::uint64_t, max_set_size> ids_{};
  Values earlier_;  ///< Up to the last `close`.
};

}  // namespace hodo::sampling
