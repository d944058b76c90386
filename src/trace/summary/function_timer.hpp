#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "trace/summary/call_stack.hpp"
#include "trace/summary/duration_buckets.hpp"
#include "trace/summary/function_table.hpp"
#include "trace/summary/summary.hpp"

namespace hodo::trace {

/// Makes the function profile: runs each thread's call stack, and counts and times its frames.
///
/// A thread's calls are followed even while it is not selected, but nothing is counted then and its clock stands still.
class FunctionTimer {
 public:
  /// `is_wanted` is asked once about each function.
  FunctionTimer(const FunctionTable& functions, std::function<bool(const pt::FunctionName&)> is_wanted)
      : functions_{functions}, is_wanted_{std::move(is_wanted)} {}
  FunctionTimer(const FunctionTimer&) = delete;
  FunctionTimer& operator=(const FunctionTimer&) = delete;
  ~FunctionTimer() = default;

  /// The calls that follow are about this thread. The numbers are dense.
  void switch_to(std::uint32_t thread);
  void select(bool selected, pt::Tsc tsc);
  void add(std::span<const pt::Leg> legs);
  /// A move that no instruction made.
  void add(const Move& move, pt::Tsc tsc);
  /// The thread may have run unseen.
  void cut();

  /// Of a function that has been in a leg.
  [[nodiscard]] bool is_wanted(std::uint32_t function) const { return rare_[function].is_wanted; }
  /// Fills in the functions that are wanted, and the deepest stack.
  void finish(Summary& summary);

 private:
  friend class CallStack<FunctionTimer>;

  struct Thread {
    CallStack<FunctionTimer> stack;
    bool selected = true;
    pt::Tsc unselected_time = 0;
  };
  /// What changes at every call.
  struct alignas(64) Row {
    std::uint64_t instructions = 0;
    pt::Tsc exclusive = 0;
    pt::Tsc inclusive = 0;
    std::uint64_t calls = 0;
    std::uint64_t tail_calls = 0;
    std::uint64_t open_frames = 0;  ///< On the current thread's stack.
  };
  struct RareCounts {
    bool is_wanted = false;
    std::uint64_t skipped_calls = 0;
    std::uint64_t cut_calls = 0;
    std::uint64_t inferred_frames = 0;
  };
  template <bool seldom_ticks>
  struct Tally;

  void make_rows();
  void on_open(Activation& frame, std::size_t depth);
  void on_close(const Activation& frame, pt::Tsc end, store::CallEnd closure);

  const FunctionTable& functions_;
  std::function<bool(const pt::FunctionName&)> is_wanted_;
  std::deque<Thread> threads_;
  Thread* thread_ = nullptr;
  std::vector<Row> rows_;
  std::vector<RareCounts> rare_;
  DurationBuckets durations_;
  std::size_t max_depth_ = 0;
};

}  // namespace hodo::trace
