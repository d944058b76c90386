#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ledger.hpp"
#include "trace/summary/slice.hpp"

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

struct NamedGap : Gap {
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
  std::vector<NamedGap> gaps;  ///< The first few.
  std::uint64_t bytes_before_sync = 0;

  std::vector<FunctionProfile> functions;  ///< Most instructions first.
  std::size_t max_call_depth = 0;
  std::optional<pt::Tsc> span;  ///< From the first instruction to the last, if the trace has time.
  pt::Tsc time_resolution = 0;  ///< 0 if time advances only at PSBs.

  void add_warnings(Ledger& ledger) const;
};

struct SummaryOptions {
  unsigned threads = 1;
  std::optional<Tid> only_tid;
  std::size_t segment_size = 0;                    ///< 0: what suits the work.
  std::function<void(std::uint64_t)> on_progress;  ///< Told of bytes decoded, from any thread.
};

/// The totals and the gaps.
[[nodiscard]] Summary count_trace(const pt::Trace& trace, const SummaryOptions& options);

/// The same with the profile of every function.
[[nodiscard]] Summary profile_trace(const pt::Trace& trace, const SummaryOptions& options);

/// Gives `write` every executed address as 8 little-endian bytes, in order. Of the totals it counts only instructions.
Summary write_addresses(const pt::Trace& trace, const SummaryOptions& options,
                        const std::function<void(std::string_view)>& write);

}  // namespace hodo::trace
