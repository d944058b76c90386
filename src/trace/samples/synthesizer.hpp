#pragma once

#include <array>
#include <functional>

#include "trace/flow/sequencer.hpp"
#include "trace/input/trace_input.hpp"
#include "trace/samples/sample_block.hpp"
#include "trace/samples/sample_period.hpp"
#include "trace/samples/thread_stack.hpp"

namespace hodo::trace {

/// Turns control flow into the samples that `--itrace` asks for.
class Synthesizer final : public FlowListener {
 public:
  using Kinds = std::array<bool, synthesized_kinds>;
  /// Takes a full block, and gives an empty one.
  using Exchange = std::function<SampleBlock&()>;

  Synthesizer(const TraceInput& input, const ItraceOptions& options, const Kinds& kinds, Sequencer& sequencer,
              SampleBlock& first_block, Exchange exchange);

  /// The period of instruction samples, in ticks if the second is set.
  [[nodiscard]] static std::pair<std::uint64_t, bool> period_of(const TraceInput& input, const ItraceOptions& options);

  void on_turn(const Lane& lane) override;
  void on_steps(std::span<const pt::Step> steps) override;
  void on_runs(const pt::Step& step, std::span<const pt::Run> runs) override;
  void on_event(const pt::FlowEvent& event, bool repeated) override;
  void on_break() override;
  void on_tick(pt::Tsc tsc) override { queue_->period.set_time(tsc, queue_->instructions); }
  void on_stop() override { queue_->period.stop(); }
  void on_lost_trace(const perfdata::Trailer& where) override;
  void on_sample(Moment moment) override;

 private:
  using Kind = TraceSample::Kind;
  struct Counts {
    std::uint64_t instructions = 0;
    std::uint64_t cycles = 0;
  };
  struct Queue {
    SamplePeriod period;
    std::uint64_t instructions = 0;
    std::uint64_t last_sampled = 0;
    std::uint64_t cycles = 0;
    std::array<Counts, 2> last_counted;  ///< At a branch sample, and at an instruction sample.
    pt::Mode mode = pt::Mode::bits_64;
    std::uint8_t core_ratio = 0;
    std::optional<std::uint64_t> skipped_ratio;
  };
  struct Thread {
    ThreadStack stack;
    LastBranches last_branches;
  };

  void list_branches(std::span<const pt::Step> steps);
  void walk(const pt::Step& step, std::span<const pt::Run> runs);
  void sample_instructions(const pt::Run& run, pt::Address target);
  void take_branch(pt::Address from, std::uint8_t size, pt::Address to, std::uint16_t flags);
  void report_gap(const pt::FlowEvent& gap);
  void report_core_ratio(const pt::FlowEvent& event);
  void add_event(Kind kind, const pt::FlowEvent& event, std::uint64_t value);
  /// Counts a sample against the initial skip.
  [[nodiscard]] bool skips(pt::Address ip);
  /// The block's next sample, with only its context set. `add` takes it in.
  [[nodiscard]] TraceSample& next();
  void add();
  void add(const TraceSample& sample);
  void add_extra(const TraceSample& sample);
  void add_chain(const Thread& thread, pt::Address ip, bool recorded_later);
  void add_last_branches(const Thread& thread, pt::Address ip, bool recorded_later);
  void pass_on_if_full();
  void use_context(const SampleBlock::Context& context);
  void follow_region(pt::Tsc tsc);
  void set_time(pt::Tsc tsc);
  [[nodiscard]] Thread& thread(std::uint32_t number);

  const TraceInput& input_;
  const ItraceOptions& options_;
  Kinds kinds_;
  Sequencer& sequencer_;
  SampleBlock* block_;
  Exchange exchange_;
  std::uint16_t wanted_branches_;
  bool tracks_calls_;
  std::size_t last_branch_room_;
  std::uint16_t useful_branches_;  ///< The flags of those that `take_branch` has any use for.
  bool has_extras_;
  std::uint64_t to_skip_;
  std::size_t bulk_ = 0;  ///< What indents and chains add to the block's text, in samples' worth.

  std::vector<Queue> queues_;
  std::deque<Thread> threads_;
  const Lane* lane_ = nullptr;
  Queue* queue_ = nullptr;
  Thread* thread_ = nullptr;
  std::uint64_t next_sample_ = SamplePeriod::never;
  SampleBlock::Context context_;
  bool context_listed_ = false;
  pt::Tsc tsc_ = 0;
  Timestamp time_{};
  pt::Tsc region_until_ = UINT64_MAX;
  perfdata::SampleFields fields_;
};

}  // namespace hodo::trace
