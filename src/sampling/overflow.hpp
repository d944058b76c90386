#pragma once

#include <cstdint>
#include <span>

#include "base/core/bytes.hpp"
#include "sampling/thread_plan.hpp"

namespace hodo::sampling {

/// The `head_fields` of a sample, as the kernel and perf.data lay them out.
struct SampleHead {
  std::uint64_t id;
  std::uint64_t ip;
  std::int32_t pid;
  std::int32_t tid;
  std::uint64_t time_ns;
  std::uint64_t address;
  std::uint32_t cpu;
  std::uint32_t reserved;
};

/// One sample with its true period. The spans are borrowed.
struct Overflow {
  const PlannedCounter* counter = nullptr;
  std::uint16_t misc = 0;
  SampleHead head{};
  std::uint64_t period = 0;
  std::span<const std::uint64_t> companion_changes;
  std::span<const std::uint64_t> companion_totals;
  std::span<const std::uint64_t> tail;  ///< The `tail_fields` that the counter's attr asks for.
};

}  // namespace hodo::sampling
