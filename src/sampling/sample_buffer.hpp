#pragma once

#include <cstdint>
#include <hodo/sampler.hpp>
#include <span>
#include <vector>

#include "sampling/overflow.hpp"

namespace hodo::sampling {

/// The user's view of an overflow. `companions` has room for each of the counter's, and must outlive the result.
[[nodiscard]] Sample to_sample(const Overflow& overflow, std::span<std::uint64_t> companions) noexcept;

/// Copies of overflows, in room that was set aside beforehand so that a signal handler may add to it.
class SampleBuffer {
 public:
  SampleBuffer() = default;
  SampleBuffer(const ThreadPlan& plan, std::size_t capacity, std::size_t call_chain_depth);

  /// There must be room.
  void add(const Overflow& overflow) noexcept;
  void clear() noexcept;

  [[nodiscard]] bool full() const noexcept { return overflows_.size() == capacity_; }
  [[nodiscard]] std::span<const Overflow> overflows() const noexcept { return overflows_; }
  /// Appends the user's view of each. It is valid until `clear`.
  void append_samples(std::vector<Sample>& out);

 private:
  std::span<std::uint64_t> keep(std::span<const std::uint64_t> words) noexcept;

  std::size_t capacity_ = 0;
  std::vector<Overflow> overflows_;
  std::vector<std::uint64_t> words_;
};

}  // namespace hodo::sampling
