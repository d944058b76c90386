#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "trace/summary/slice.hpp"

namespace hodo::trace {

/// Calls whose durations agree to within 1%.
struct DurationBucket {
  pt::Tsc longest = 0;
  std::uint64_t calls = 0;
};

struct FunctionTime {
  pt::Tsc inclusive = 0;                  ///< While it was on the stack, once however deep the recursion.
  pt::Tsc exclusive = 0;                  ///< While it was on top.
  std::uint64_t cut_calls = 0;            ///< Whose end was not seen, and which so have no duration.
  std::uint64_t skipped_calls = 0;        ///< Left by a long jump, an exception or a switch of stacks.
  std::uint64_t inferred_frames = 0;      ///< Whose call was not seen.
  std::vector<DurationBucket> durations;  ///< Rising; without the calls in which the clock did not tick.
};

/// The merged half of the function profile: runs each thread's call stack and times its frames.
class FunctionTimer final : private ActivationListener {
 public:
  void add(const Slice& slice);
  /// By function id; the last ids may be absent.
  [[nodiscard]] std::vector<FunctionTime> finish();
  [[nodiscard]] std::size_t max_depth() const { return max_depth_; }
  [[nodiscard]] pt::Tsc first_tsc() const { return first_tsc_; }
  [[nodiscard]] pt::Tsc last_tsc() const { return last_tsc_; }

 private:
  void on_open(const Activation& frame, std::size_t depth) override;
  void on_close(const Activation& frame, std::size_t depth, pt::Tsc end, store::CallEnd closure) override;
  void switch_to(CallStack& stack);

  std::map<Tid, CallStack> stacks_;
  CallStack* current_ = nullptr;
  std::vector<std::uint32_t> open_frames_;  ///< By function, on the current stack.
  std::vector<FunctionTime> times_;
  absl::flat_hash_map<std::uint64_t, DurationBucket> buckets_;  ///< By function and bucket.
  std::size_t max_depth_ = 0;
  pt::Tsc first_tsc_ = 0;
  pt::Tsc last_tsc_ = 0;
};

}  // namespace hodo::trace
