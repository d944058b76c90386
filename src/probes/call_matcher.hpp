#pragma once

#include <array>

#include "base/core/hash_map.hpp"
#include "perfdata/format.hpp"
#include "perfdata/sample_fields.hpp"
#include "probes/sites.hpp"

namespace hodo::probes {

/// What has been counted in a thread up to some moment, or between two.
struct Amounts {
  enum Column : std::uint8_t { time, on_cpu, switches, migrations, first_counter };
  static constexpr std::size_t most_counters = 6;

  std::array<std::uint64_t, first_counter + most_counters> columns{};

  Amounts& operator+=(const Amounts& other);
  /// No column goes below 0.
  [[nodiscard]] Amounts operator-(const Amounts& earlier) const;
};

/// A thread at a site.
struct Hit {
  Pid pid{};
  Tid tid{};
  std::uint64_t stack_pointer = 0;
  std::uint64_t goroutine = 0;
  Amounts amounts;
  bool may_be_repeat = false;  ///< A goroutine that is preempted at a breakpoint hits it again.
  RuntimeAddress address{};    ///< In Go.
};

/// The return addresses on a goroutine's stack, where a function begins.
struct GoCallers {
  RuntimeAddress direct{};
  perfdata::Packed<std::uint64_t> further;
  bool are_all = false;

  [[nodiscard]] bool may_include(RuntimeAddress start, std::uint64_t size) const;
};

struct Call {
  RegionIndex region{};
  Pid pid{};
  Tid tid{};
  Timestamp start{};
  perfdata::RegionCall::Ending ending{};
  Amounts amounts;  ///< All 0 if its end was missed.
  Amounts nested;   ///< In the calls inside it.
  bool is_recursive = false;
  /// The counters are each CPU's own, so they say nothing of a call that moved.
  bool has_counts = true;
  std::uint64_t loop_rounds = 0;  ///< Hits of its start that were no calls.

  [[nodiscard]] bool is_timed() const {
    return ending != perfdata::RegionCall::Ending::cut || amounts.columns[Amounts::time] != 0;
  }
};

/// Pairs hits, which come in order of time, as calls.
class CallMatcher {
 public:
  explicit CallMatcher(std::function<void(const Call&)> take) : take_{std::move(take)} {}

  void add(const Hit& hit, Role role, RegionIndex region);
  void start_in_go(const Hit& hit, const Site& site, const GoCallers& callers);
  /// Its program is gone, by exec or exit. A system call outlasts an exec.
  void end_thread(const Hit& last, bool is_exec);
  /// Hits may be missing from here on. `now` gives a thread's amounts.
  void cut_all(const std::function<Amounts(Tid)>& now);

 private:
  struct OpenCall {
    Hit start;
    RegionIndex region{};
    Role role{};
    Amounts nested;
    std::uint64_t loop_rounds = 0;
    std::uint64_t inner_left_at = 0;  ///< A goroutine's stack pointer, if its last hit ended a call inside this one.
    std::uint64_t code_after = 0;
  };
  using Stack = std::vector<OpenCall>;

  void start(Stack& stack, const Hit& hit, Role role, RegionIndex region);
  void leave_in_go(Stack& stack, const Hit& hit, RegionIndex region);
  void end_latest(Stack& stack, const Hit& hit, RegionIndex region);
  void leave_frame(Stack& stack, const Hit& hit, std::uint64_t stack_pointer);
  void close(Stack& stack, std::size_t index, const Hit& end, perfdata::RegionCall::Ending ending);
  /// It was left at some time that no probe saw.
  void lose(Stack& stack, std::size_t index);
  /// It has not been seen to end, and no more hits will come.
  void cut(Stack& stack, std::size_t index, const Hit& last);

  std::function<void(const Call&)> take_;
  HashSet<RegionIndex> losing_;  ///< The regions that have lost a call.
  HashMap<Tid, Stack> threads_;
  HashMap<std::pair<Pid, std::uint64_t>, Stack> goroutines_;
};

}  // namespace hodo::probes
