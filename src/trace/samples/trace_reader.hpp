#pragma once

#include <array>

#include "replay/scan/sample_order.hpp"
#include "replay/scan/scan.hpp"
#include "trace/input/trace_input.hpp"
#include "trace/samples/run_places.hpp"

namespace hodo::trace {

/// The events that the samples of a trace belong to.
struct TraceEvents {
  std::array<const Event*, synthesized_kinds> synthesized{};  ///< Null for kinds that are not wanted.
  /// By EventId: recorded events, with the fields that the trace adds to them.
  std::vector<const Event*> recorded;
};

/// One worker's way from blocks to its gate.
class alignas(64) TraceReader final : store::SampleRun, store::SampleSink {
 public:
  /// `listed` is null if the blocks hold no samples of other sources.
  TraceReader(const TraceInput& input, const TraceEvents& events, replay::Scan& scan, unsigned worker,
              const replay::SampleOrder* listed);

  void read(const SampleBlock& block);

 private:
  /// Gives the leading entries that differ only in their places, and returns their number.
  std::size_t read_run(std::span<const TraceSample> entries);
  const store::Sample& common() override { return common_; }
  const store::Sample& sample(const Member& member) override { return resolve(block_->room[member.number]); }
  const store::Sample& sample_once(const Member& member) override;
  /// Takes a recorded sample, and gives it what the trace adds.
  void add(const store::Sample& recorded) override;
  void add_gap(const TraceSample& error);
  using SampleSink::add_gap;

  void enter_context(const TraceSample& entry);
  /// The entry's sample with no addresses. Its context must have been entered.
  [[nodiscard]] store::Sample without_place(const TraceSample& entry) const;
  /// Makes `sample_`, but for its locations.
  void describe(const TraceSample& entry);
  /// Valid until the next call.
  const store::Sample& resolve(const TraceSample& entry);
  [[nodiscard]] store::Execution execution_of(const TraceSample& entry) const;
  [[nodiscard]] store::ResolvedAddress locate(pt::Address address);
  [[nodiscard]] store::ResolvedAddress locate_passing(pt::Address address, store::Location& room);
  void add_extras(const TraceSample& entry);
  [[nodiscard]] unsigned side_of(pt::Address address) const {
    return input_.is_kernel(address) ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
  }

  const TraceInput& input_;
  const TraceEvents& events_;
  const replay::Columns columns_;
  const bool forms_runs_;
  const unsigned worker_;
  replay::SampleReader& reader_;
  replay::Gate& gate_;
  const replay::SampleOrder* listed_;

  const SampleBlock* block_ = nullptr;
  const TraceSample* listed_entry_ = nullptr;
  std::optional<SampleBlock::Context> context_;
  ThreadState thread_;
  const pt::CodeSource* code_ = nullptr;
  perfdata::SampleFields fields_;
  store::Execution execution_;
  store::Sample sample_;
  store::Sample common_;
  store::Location passing_leaf_;
  store::Location passing_target_;
  std::vector<store::Branch> branches_;
  RunPlaces places_;
  std::vector<Member> members_{SampleBlock::full_size + SampleBlock::spare_room};
};

}  // namespace hodo::trace
