#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/ids.hpp"
#include "base/ledger.hpp"
#include "pt/event.hpp"

namespace hodo::trace {

/// Durations of a function's calls, in ticks. Each is one that occurred, at most 1% above the exact percentile.
struct Durations {
  pt::Tsc p50 = 0;
  pt::Tsc p90 = 0;
  pt::Tsc p99 = 0;
  pt::Tsc max = 0;
};

struct FunctionProfile {
  std::string name;  ///< As stored in the symbol table; empty without a symbol.
  std::string module;
  std::uint64_t entry_offset = 0;  ///< Of a function without a name, if known.
  std::uint64_t instructions = 0;
  std::uint64_t calls = 0;  ///< Tail calls too.
  std::uint64_t tail_calls = 0;
  std::uint64_t skipped_calls = 0;    ///< Left by a long jump, an exception or a switch of stacks.
  std::uint64_t cut_calls = 0;        ///< Still open at a gap or the end of the trace.
  std::uint64_t inferred_frames = 0;  ///< Found running, with no call in the trace.
  pt::Tsc inclusive = 0;
  pt::Tsc exclusive = 0;
  std::optional<Durations> durations;  ///< Of the calls whose start and end were both seen.
};

/// Where instructions are missing.
struct Gap {
  pt::GapCause cause = pt::GapCause::none;
  std::uint32_t queue = 0;
  Tid tid = no_tid;
  std::uint64_t offset = 0;
  pt::Address address = 0;
  std::uint64_t instructions_before = 0;
  std::string module;
};

struct Summary {
  static constexpr std::size_t max_listed_gaps = 1000;

  std::uint64_t instructions = 0;
  std::uint64_t taken_branches = 0;
  std::uint64_t calls = 0;
  std::uint64_t returns = 0;
  std::uint64_t overflows = 0;
  std::uint64_t errors = 0;  ///< All other gaps.
  std::map<pt::GapCause, std::uint64_t> gaps_by_cause;
  std::map<std::string, std::uint64_t, std::less<>> missing_code_by_module;
  std::vector<Gap> gaps;  ///< The first few.
  std::uint64_t bytes_before_sync = 0;

  std::vector<FunctionProfile> functions;  ///< Most instructions first.
  std::size_t max_call_depth = 0;
  std::optional<pt::Tsc> span;  ///< From the first instruction to the last, if the trace has time.
  pt::Tsc time_resolution = 0;  ///< 0 if time advances only at PSBs.

  /// Returns how many there have been of that cause; of missing code, in that module.
  std::uint64_t count_gap(pt::GapCause cause, std::string_view module);
  void add_warnings(Ledger& ledger) const;
  void drop_profile() {
    functions.clear();
    max_call_depth = 0;
    span.reset();
  }
};

}  // namespace hodo::trace
