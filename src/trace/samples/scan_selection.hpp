#pragma once

#include "replay/scan/filter.hpp"
#include "trace/flow/summarize.hpp"
#include "trace/input/trace_input.hpp"

namespace hodo::trace {

/// Asks a scan's filter about the parts of a trace.
class ScanSelection final : public Selection {
 public:
  /// Throws an Error if the filter needs a time that the trace lacks.
  ScanSelection(const TraceInput& input, replay::Filter& filter);

  [[nodiscard]] bool selects(const Lane& lane, pt::Tsc tsc, pt::Tsc& until) override;
  [[nodiscard]] std::span<const pt::Tsc> changes() const override { return changes_; }
  [[nodiscard]] bool selects_all_functions() const override { return filter_.accepts_all_functions(); }
  [[nodiscard]] bool selects(const pt::FunctionName& function) override;

 private:
  const TraceInput& input_;
  replay::Filter& filter_;
  std::vector<pt::Tsc> time_limits_;  ///< Where the filter's ranges of time begin and end.
  std::vector<pt::Tsc> changes_;
};

}  // namespace hodo::trace
