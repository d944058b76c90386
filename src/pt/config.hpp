#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/core/bytes.hpp"

namespace hodo::pt {

/// Every address in this folder is one that the traced processor executed; 0 means "unknown".
using Address = std::uint64_t;
/// A reading of the time-stamp counter, or a difference of two; 0 means "no time".
using Tsc = std::uint64_t;

struct CpuModel {
  unsigned family = 0;
  unsigned model = 0;
  unsigned stepping = 0;
};

/// Reads "6/85/4", "6/0x55" or perf's "GenuineIntel,6,85,4".
[[nodiscard]] std::optional<CpuModel> parse_cpu(std::string_view text);

/// The workarounds that could hide damage in a trace from a processor that does not need them.
/// The others (BDM70, SKD010, SKL014, SKL168, APL11, APL12) are harmless and always on.
struct Errata {
  bool wrong_target_before_abort = true;  ///< BDM64
  bool overflow_cuts_cyc = true;          ///< SKD007
  bool fup_at_vm_entry = true;            ///< SKD022
  bool corrupt_tma = true;                ///< SKZ84

  /// A model that is not in the table keeps every workaround.
  [[nodiscard]] static Errata of(const CpuModel& cpu);
};

/// How to turn timing packets into TSC ticks. A ratio of 0 is unknown: the packets that need it are ignored.
struct Timing {
  bool enabled = true;
  std::uint32_t tsc_ratio_numerator = 0;  ///< TSC ticks per crystal tick, from CPUID 0x15.
  std::uint32_t tsc_ratio_denominator = 0;
  std::uint8_t mtc_period = 0;      ///< An MTC packet comes every 2^mtc_period crystal ticks.
  std::uint32_t nominal_ratio = 0;  ///< The maximum non-turbo ratio: TSC frequency / 100 MHz.
};

enum class Detail : std::uint8_t {
  instructions,      ///< Walk the code.
  packet_addresses,  ///< Only the addresses in packets (--itrace=q).
  psb_addresses,     ///< Only the addresses at PSBs (--itrace=qq).
};

struct Config {
  Timing timing;
  Errata errata;
  Detail detail = Detail::instructions;
  bool branches = true;  ///< False if the trace was recorded with branch=0.
  bool return_compression = true;
  /// After a gap, resume at the next branch target as perf does, unless the trace was seen to defer
  /// TIPs. Otherwise wait for a point that is certain on every processor: a PSB, a TIP.PGE or a FUP.
  bool resume_at_targets = true;
};

}  // namespace hodo::pt
