#pragma once

#include "pt/config.hpp"
#include "replay/history/call_log.hpp"

namespace hodo::trace {

class TraceInput;

/// Which marked region each thread was in, on the trace's clock.
class RegionChanges {
 public:
  RegionChanges(const TraceInput& input, const replay::CallLog& log) : input_{input}, log_{log} {}

  [[nodiscard]] bool empty() const { return log_.calls().empty(); }
  /// As in a sample. Narrows `until` to the thread's next change.
  [[nodiscard]] std::uint32_t region_at(Tid tid, pt::Tsc tsc, pt::Tsc& until) const;
  /// Appends when any thread changed, in no order.
  void add_times_to(std::vector<pt::Tsc>& times) const;

 private:
  const TraceInput& input_;
  const replay::CallLog& log_;
};

}  // namespace hodo::trace
