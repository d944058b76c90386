#pragma once

#include <array>

#include "replay/resolve/sample_reader.hpp"
#include "trace/input/trace_input.hpp"
#include "trace/samples/sample_block.hpp"

namespace hodo::replay {

/// The events that the samples of a pass over a trace belong to.
struct TraceEvents {
  std::array<const Event*, synthesized_kinds> synthesized{};  ///< Null for kinds that are not wanted.
  /// By EventId: recorded events, with the fields that the trace adds to them.
  std::vector<const Event*> recorded;
};

/// One worker's way from blocks to Samples.
class TraceReader {
 public:
  TraceReader(const TraceInput& input, const TraceEvents& events, SampleReader& reader)
      : input_{input}, events_{events}, reader_{reader} {}

  /// Calls `visit(sample)` for each Sample that `entry`, one of the block's own, makes. An error makes none.
  template <class Visit>
  void read(const SampleBlock& block, const TraceSample& entry, Visit visit) {
    if (entry.kind == TraceSample::Kind::recorded) {
      reader_.read(input_.recording().record_at(entry.value), entry.value, [&](const Sample& sample) {
        visit(block.extras.empty() ? sample : complete_recorded(block, entry, sample));
      });
    } else if (entry.kind != TraceSample::Kind::error) {
      const Sample& sample = resolve(block, entry);
      // A sample with no address, such as the start of a trace, lacks no name.
      if (entry.ip != 0) reader_.count(sample);
      if (entry.ip == 0) reader_.tally().by_event[raw(sample.event->id)] += {1, sample.period};
      visit(sample);
    }
  }

  /// The Sample of a synthesized entry, not yet counted. Valid until the next call.
  const Sample& resolve(const SampleBlock& block, const TraceSample& entry);
  [[nodiscard]] Frame locate(pt::Address address);

  [[nodiscard]] const TraceInput& input() const { return input_; }

 private:
  const Sample& complete_recorded(const SampleBlock& block, const TraceSample& entry, const Sample& recorded);
  void add_extras(const SampleBlock& block, const TraceSample& entry, const ThreadState& thread);
  [[nodiscard]] unsigned side_of(pt::Address address) const {
    return input_.is_kernel(address) ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
  }

  const TraceInput& input_;
  const TraceEvents& events_;
  SampleReader& reader_;
  std::optional<SampleBlock::Context> context_;
  ThreadState thread_;
  const pt::CodeSource* code_ = nullptr;
  perfdata::SampleFields fields_;
  TraceDetail detail_;
  Sample sample_;
  std::vector<Branch> branches_;
};

}  // namespace hodo::replay
