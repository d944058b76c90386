#pragma once

#include <map>

#include "base/ledger.hpp"
#include "pt/event.hpp"
#include "trace/input/trace_input.hpp"
#include "trace/summary/summary.hpp"

namespace hodo::trace {

/// What a pass over a trace could not decode.
class TraceLosses {
 public:
  explicit TraceLosses(const Schedule& input) : input_{input} {}

  /// Counts a gap in `code`. Returns false if perf would keep quiet about it, as it does once it has found a file
  /// unreadable.
  bool add_gap(const pt::FlowEvent& gap, const pt::CodeSource& code);
  void add_unsynchronized(std::size_t bytes) { gaps_.bytes_before_sync += bytes; }

  [[nodiscard]] std::uint64_t unsynchronized() const { return gaps_.bytes_before_sync; }
  [[nodiscard]] Ledger ledger() const;

 private:
  const Schedule& input_;
  Summary gaps_;
  std::map<std::string_view, std::uint64_t> gaps_in_unreadable_;  ///< By module.
};

/// Warns if the trace is empty, is only windows on the run, or cannot be split by thread.
void warn_of_trace_coverage(const TraceInput& input, Ledger& ledger);

}  // namespace hodo::trace
