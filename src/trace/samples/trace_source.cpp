#include "trace/samples/trace_source.hpp"

#include <algorithm>
#include <mutex>

#include "base/core/error.hpp"
#include "trace/samples/call_replay.hpp"
#include "trace/samples/scan_selection.hpp"
#include "trace/samples/synthesizer.hpp"
#include "trace/samples/trace_reader.hpp"

namespace hodo::trace {
namespace {

constexpr std::uint64_t power_events_bit = 1U << 4U;
constexpr std::uint64_t event_trace_bit = 1U << 31U;
constexpr std::uint64_t synthesized_id_offset = 1'000'000'000;

perf_event_attr common_attr(const TraceInput& input) {
  const perf_event_attr& traced = input.event().attr;
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.sample_period = 1;
  attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD | PERF_SAMPLE_ADDR;
  if (input.timed()) attr.sample_type |= PERF_SAMPLE_TIME;
  if (input.info().per_cpu) attr.sample_type |= PERF_SAMPLE_CPU;
  attr.exclude_user = traced.exclude_user;
  attr.exclude_kernel = traced.exclude_kernel;
  attr.exclude_hv = traced.exclude_hv;
  attr.exclude_host = traced.exclude_host;
  attr.exclude_guest = traced.exclude_guest;
  return attr;
}

/// perf names the host and the guests where they are not as it would have them by default, as in "branches:uH".
std::string hardware_event_name(const perf_event_attr& attr) {
  std::string name = perfdata::default_event_name(attr);
  const bool has_modifiers = name.find(':') != std::string::npos;
  if (!attr.exclude_host && (attr.exclude_guest != 0) != has_modifiers) return name;
  return name + (has_modifiers ? "" : ":") + (attr.exclude_host ? "" : "H") + (attr.exclude_guest ? "" : "G");
}

std::uint64_t added_fields(bool chains, bool last_branches) {
  return (chains ? std::uint64_t{PERF_SAMPLE_CALLCHAIN} : 0) |
         (last_branches ? std::uint64_t{PERF_SAMPLE_BRANCH_STACK} : 0);
}

class TraceSource final : public replay::Source {
 public:
  TraceSource(replay::Session& session, std::unique_ptr<TraceInput> input, ItraceOptions options, ExactCount count);

  /// Recorded samples must pass through the trace to have something added to them.
  [[nodiscard]] Needs needs(const replay::Columns& columns) const override {
    const bool adds = (options_.chains_on_recorded && columns.stacks) || options_.last_branches_on_recorded;
    return adds ? Needs::time_order : Needs::nothing;
  }
  void read_unordered(replay::Scan& scan) override {
    if (!scan.skips_samples()) run(scan, nullptr);
  }
  bool lead(replay::Scan& scan, replay::SampleOrder& listed) override {
    run(scan, &listed);
    return true;
  }
  void read_calls(replay::Scan& /*scan*/, store::CallSink& sink) override {
    if (!sink.wants_functions()) return;
    if (input_->timed()) return replay_calls(session_, *input_, sink);
    session_.notes().add({"export-untimed", "the trace came with no time, and could not be put on the timeline",
                          "record with times (tsc for Intel PT), or export to a format with no timeline"});
  }
  void count_exactly(replay::Scan& scan) override {
    if (!count_) return;
    std::optional<ScanSelection> selection;
    if (!scan.filter().accepts_all()) selection.emplace(*input_, scan.filter());
    count_(*input_, selection ? &*selection : nullptr);
  }

 private:
  void add_events();
  void note_unsupported_options();
  void run(replay::Scan& scan, replay::SampleOrder* listed);

  replay::Session& session_;
  std::unique_ptr<TraceInput> input_;
  ItraceOptions options_;
  ExactCount count_;
  TraceEvents events_;
};

TraceSource::TraceSource(replay::Session& session, std::unique_ptr<TraceInput> input, ItraceOptions options,
                         ExactCount count)
    : session_{session}, input_{std::move(input)}, options_{std::move(options)}, count_{std::move(count)} {
  for (const Event& event : session.recording().events().all()) {
    const std::uint64_t added = added_fields(options_.chains_on_recorded, options_.last_branches_on_recorded);
    events_.recorded.push_back(added != 0 ? &session.add_sample_fields(event.id, added) : &event);
  }
  add_events();
  note_unsupported_options();
  warn_of_trace_coverage(*input_, session.notes());
}

void TraceSource::add_events() {
  using perfdata::Synthesized;
  using perfdata::synthesized_type;
  struct Wanted {
    bool wanted;
    std::uint32_t type;
    std::uint64_t config;
    const char* name;
  };
  const std::uint64_t config = input_->event().attr.config;
  const bool sleeps = options_.power_events && (config & power_events_bit) != 0;
  const std::array<Wanted, synthesized_kinds> kinds{{
      {options_.branches, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, nullptr},
      {options_.instructions, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, nullptr},
      {options_.transactions, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, "transactions"},
      {options_.ptwrites, synthesized_type, raw(Synthesized::ptwrite), "ptwrite"},
      {options_.power_events, synthesized_type, raw(Synthesized::core_ratio), "cbr"},
      {options_.power_events, synthesized_type, raw(Synthesized::psb), "psb"},
      {sleeps, synthesized_type, raw(Synthesized::mwait), "mwait"},
      {sleeps, synthesized_type, raw(Synthesized::power_entry), "pwre"},
      {sleeps, synthesized_type, raw(Synthesized::execution_stop), "exstop"},
      {sleeps, synthesized_type, raw(Synthesized::power_exit), "pwrx"},
      {options_.interrupt_events && (config & event_trace_bit) != 0, synthesized_type, raw(Synthesized::control_flow),
       "evt"},
  }};
  const auto& ids = input_->event().sample_ids;
  std::uint64_t id = (ids.empty() ? 0 : ids.front()) + synthesized_id_offset;
  for (std::size_t index = 0; index < kinds.size(); ++index) {
    const Wanted& kind = kinds.at(index);
    if (!kind.wanted) continue;
    perf_event_attr attr = common_attr(*input_);
    attr.type = kind.type;
    attr.config = kind.config;
    if (index != raw(TraceSample::Kind::branch))
      attr.sample_type |= added_fields(options_.chains, options_.last_branches);
    if (index == raw(TraceSample::Kind::instruction))
      attr.sample_period = Synthesizer::period_of(*input_, options_).first;
    Event& event = session_.add_event(kind.name != nullptr ? kind.name : hardware_event_name(attr), attr);
    event.sample_ids = {id++};
    events_.synthesized.at(index) = &event;
  }
}

void TraceSource::note_unsupported_options() {
  if (options_.log) {
    session_.notes().add({"itrace-ignored", "--itrace=d writes no debug log", "'hodo trace --dump' lists the packets"});
  }
  const auto& events = session_.recording().events().all();
  if (std::any_of(events.begin(), events.end(), [](const Event& event) { return event.attr.aux_output != 0; })) {
    session_.notes().add({"trace-pebs", "an event wrote its PEBS samples into the trace, and they are passed over",
                          "record that event without aux-output"});
  }
}

/// The sinks' output for blocks that are not finished yet. A buffer goes back to the worker that filled it, whose CPU
/// has it in its cache.
class BatchBuffers {
 public:
  explicit BatchBuffers(unsigned workers) : spare_(workers), filled_(TraceWorkers::slots_for(workers)) {}

  TextBuffer& begin(unsigned worker, std::size_t slot) {
    Filled& filled = filled_[slot];
    filled.worker = worker;
    if (const std::lock_guard lock{mutex_}; !spare_[worker].empty()) {
      filled.text = std::move(spare_[worker].back());
      spare_[worker].pop_back();
    }
    filled.text.clear();
    return filled.text;
  }
  void end(std::size_t slot, const replay::Scan& scan) {
    scan.end_batch(filled_[slot].text.view());
    const std::lock_guard lock{mutex_};
    TextBuffer text = std::exchange(filled_[slot].text, {});
    if (auto& spare = spare_[filled_[slot].worker]; spare.size() < std::max<std::size_t>(3, 16 / spare_.size()))
      spare.push_back(std::move(text));
  }

 private:
  struct alignas(64) Filled {
    unsigned worker = 0;
    TextBuffer text;
  };

  std::mutex mutex_;
  std::vector<std::vector<TextBuffer>> spare_;
  std::vector<Filled> filled_;
};

void TraceSource::run(replay::Scan& scan, replay::SampleOrder* listed) {
  ItraceOptions options = options_;
  if (!scan.columns().stacks) options.chains = options.chains_on_recorded = false;
  options.call_depth = scan.columns().call_depth;
  options.count_cycles = scan.columns().cycles;

  const unsigned threads = session_.workers();
  std::vector<SampleBlock> blocks(TraceWorkers::slots_for(threads));
  std::vector<std::unique_ptr<TraceReader>> readers(scan.workers());
  BatchBuffers buffers{threads};
  const auto read_block = [&](unsigned worker, std::size_t slot) {
    if (!readers[worker]) readers[worker] = std::make_unique<TraceReader>(*input_, events_, scan, worker, listed);
    if (listed != nullptr) scan.gate(worker).begin_batch(buffers.begin(worker, slot));
    readers[worker]->read(blocks[slot]);
  };
  // A lone sink gets the blocks in order, while the other threads still decode.
  const bool has_one_sink = scan.workers() == 1;
  const SegmentDecoder::Wanted wanted{Synthesizer::period_of(*input_, options).second, input_->switch_addresses()};
  TraceWorkers workers{*input_,
                       wanted,
                       threads,
                       {[&](unsigned worker, std::size_t slot) {
                          if (!has_one_sink) read_block(worker, slot);
                        },
                        [&](std::size_t slot) {
                          if (has_one_sink) read_block(0, slot);
                          if (listed != nullptr) buffers.end(slot, scan);
                        }}};
  Sequencer sequencer{*input_, workers, Sequencer::Order::by_time, session_.shows_progress()};
  Synthesizer::Kinds kinds{};
  std::ranges::transform(events_.synthesized, kinds.begin(), [](const Event* event) { return event != nullptr; });
  const auto exchange = [&]() -> SampleBlock& {
    workers.submit_job();
    blocks[workers.next_slot()].clear();
    return blocks[workers.next_slot()];
  };
  Synthesizer synthesizer{*input_, options, kinds, sequencer, blocks[workers.next_slot()], exchange};
  workers.run([&] {
    sequencer.run(synthesizer, listed);
    workers.submit_job();
  });
  session_.notes().merge(sequencer.losses().ledger());
}

}  // namespace

const TraceInput* add_trace_source(replay::Session& session, ItraceOptions options, ExactCount count) {
  if (options.kcore.empty()) options.kcore = session.recording().saved_kernel_file("kcore");
  try {
    auto input = TraceInput::open(session.recording(), session.history(), session.names(), options, session.notes());
    const TraceInput* const opened = input.get();
    if (input) session.add_source(std::make_unique<TraceSource>(session, std::move(input), options, std::move(count)));
    return opened;
  } catch (const Error& error) {
    if (!options.optional) throw;
    session.notes().add({"trace-unsupported", Finding::quoted, error.remedy(), {.detail = error.what()}});
    return nullptr;
  }
}

}  // namespace hodo::trace
