#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "pt/config.hpp"

namespace hodo::trace {

/// Which samples to make from a processor trace: the meaning of `--itrace`.
struct ItraceOptions {
  enum class PeriodUnit : std::uint8_t { instructions, ticks, nanoseconds };

  static constexpr std::uint32_t max_entries = 1024;

  bool instructions = false;
  std::uint64_t period = 100'000;  ///< 0 means every instruction.
  PeriodUnit period_unit = PeriodUnit::nanoseconds;

  bool branches = false;
  bool only_calls = false;
  bool only_returns = false;
  bool transactions = false;
  bool ptwrites = false;
  bool power_events = false;
  bool interrupt_events = false;

  bool errors = false;
  bool hide_overflows = false;
  bool hide_lost_data = false;
  bool repeat_errors = false;  ///< Report every gap in a file that cannot be read, where perf reports the first few.

  std::uint32_t chain_entries = 16;
  bool chains = false;
  bool chains_on_recorded = false;
  std::uint32_t last_branch_entries = 64;
  bool last_branches = false;
  bool last_branches_on_recorded = false;
  bool mispredict_all = false;
  bool call_depth = false;  ///< Set from the query, as is `count_cycles`.

  bool log = false;

  std::uint64_t skip = 0;
  pt::Detail detail = pt::Detail::instructions;
  bool ignore_time = false;
  bool count_cycles = false;
  std::string kcore;  ///< A copy of the traced kernel's memory, or nothing.

  /// Whether a trace that cannot be decoded is a warning instead of an error.
  bool optional = false;

  bool operator==(const ItraceOptions&) const = default;
};

/// What a bare `--itrace` means, what reports use without the flag, and what `script` uses in both cases.
inline constexpr std::string_view bare_itrace = "ibxwpe";
inline constexpr std::string_view report_itrace = "ig1024xwe";
inline constexpr std::string_view script_itrace = "cxwpIe";

/// Throws a UsageError that names the letter at fault.
[[nodiscard]] ItraceOptions parse_itrace(std::string_view letters);

}  // namespace hodo::trace
