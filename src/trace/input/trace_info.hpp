#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/core/bytes.hpp"
#include "base/core/ids.hpp"

namespace hodo::trace {

/// Converts between the processor's time-stamp counter and a recording's clock. Sums wrap, as the kernel's do.
struct TscConversion {
  std::uint32_t shift = 0;
  std::uint32_t mult = 0;
  std::uint64_t zero = 0;

  [[nodiscard]] bool valid() const { return mult != 0 && shift < 64; }

  [[nodiscard]] std::uint64_t nanoseconds_in(std::uint64_t ticks) const {
    return static_cast<std::uint64_t>(Uint128{ticks} * mult >> shift);
  }
  [[nodiscard]] std::uint64_t ticks_in(std::uint64_t nanoseconds) const {
    return static_cast<std::uint64_t>((Uint128{nanoseconds} << shift) / mult);
  }
  [[nodiscard]] Timestamp to_time(std::uint64_t tsc) const { return Timestamp{zero + nanoseconds_in(tsc)}; }
  [[nodiscard]] std::uint64_t to_tsc(Timestamp time) const { return ticks_in(raw(time) - zero); }
};

/// How a recording says which thread ran on each CPU.
enum class SwitchSource : std::uint8_t { none, tracepoint, per_task, cpu_wide };

/// An AUXTRACE_INFO record. Of the masks, each picks a setting out of the trace event's `config`.
struct TraceInfo {
  static constexpr std::uint32_t intel_pt_kind = 1;

  std::uint32_t kind = 0;
  std::uint64_t pmu_type = 0;
  TscConversion clock;
  bool clock_usable = false;
  SwitchSource switches = SwitchSource::none;
  bool snapshots = false;
  bool per_cpu = false;
  std::uint64_t tsc_mask = 0;
  std::uint64_t no_return_compression_mask = 0;
  std::uint64_t mtc_period_mask = 0;
  std::uint32_t tsc_per_crystal_numerator = 0;
  std::uint32_t tsc_per_crystal_denominator = 0;
  /// The TSC's rate in steps of the bus clock, and the size of a step. Both are 0 if the file does not say.
  std::uint32_t nominal_ratio = 0;
  std::uint32_t khz_per_ratio = 0;
  std::string filter;
};

/// `body` follows the record's header. Only `kind` is read unless it is Intel PT. Throws an Error if damaged.
[[nodiscard]] TraceInfo parse_trace_info(Bytes body);

/// "Intel PT", "Arm SPE" and so on.
[[nodiscard]] std::string trace_kind_name(std::uint32_t kind);

}  // namespace hodo::trace
