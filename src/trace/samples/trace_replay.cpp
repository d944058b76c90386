#include "trace/samples/trace_replay.hpp"

#include <algorithm>
#include <mutex>

#include "replay/scan/session.hpp"
#include "trace/samples/synthesizer.hpp"

namespace hodo::replay {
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

}  // namespace

TraceReplay::TraceReplay(Session& session, std::unique_ptr<TraceInput> input, ItraceOptions options)
    : session_{session}, input_{std::move(input)}, options_{std::move(options)} {
  for (const Event& event : session.recording().events().all()) {
    const std::uint64_t added = added_fields(options_.chains_on_recorded, options_.last_branches_on_recorded);
    events_.recorded.push_back(added != 0 ? &session.add_sample_fields(event.id, added) : &event);
  }
  add_events();
  note_unsupported_options();
  warn_of_trace_coverage(*input_, session.notes());
}

void TraceReplay::add_events() {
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
      {options_.ptwrites, synthesized_event_type, 0, "ptwrite"},
      {options_.power_events, synthesized_event_type, 5, "cbr"},
      {options_.power_events, synthesized_event_type, 6, "psb"},
      {sleeps, synthesized_event_type, 1, "mwait"},
      {sleeps, synthesized_event_type, 2, "pwre"},
      {sleeps, synthesized_event_type, 3, "exstop"},
      {sleeps, synthesized_event_type, 4, "pwrx"},
      {options_.interrupt_events && (config & event_trace_bit) != 0, synthesized_event_type, 7, "evt"},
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

void TraceReplay::note_unsupported_options() {
  if (options_.log) {
    session_.notes().add({"itrace-ignored", "--itrace=d writes no debug log", "'hodo trace --dump' lists the packets"});
  }
  const auto& events = session_.recording().events().all();
  if (std::any_of(events.begin(), events.end(), [](const Event& event) { return event.attr.aux_output != 0; })) {
    session_.notes().add({"trace-pebs", "an event wrote its PEBS samples into the trace, and they are passed over",
                          "record that event without aux-output"});
  }
}

void TraceReplay::run(bool with_recorded, bool in_order, const Work& work,
                      const std::function<void(std::size_t)>& finish) {
  const unsigned worker_count = session_.workers();
  std::vector<SampleBlock> blocks(TraceWorkers::slots_for(worker_count));
  std::vector<std::unique_ptr<TraceReader>> readers(worker_count);
  const auto work_on = [&](unsigned worker, std::size_t slot) {
    if (!readers[worker]) readers[worker] = std::make_unique<TraceReader>(*input_, events_, session_.reader(worker));
    work(worker, *readers[worker], blocks[slot], slot);
  };
  const SegmentDecoder::Wanted wanted{Synthesizer::period_of(*input_, options_).second, input_->switch_addresses()};
  TraceWorkers workers{*input_,
                       wanted,
                       worker_count,
                       {[&](unsigned worker, std::size_t slot) {
                          if (!in_order) work_on(worker, slot);
                        },
                        [&](std::size_t slot) {
                          if (in_order) work_on(0, slot);
                          finish(slot);
                        }}};
  Sequencer sequencer{*input_, workers, wanted.switches.switch_to != 0, session_.options().progress};
  Synthesizer::Kinds kinds{};
  std::transform(events_.synthesized.begin(), events_.synthesized.end(), kinds.begin(),
                 [](auto* e) { return e != nullptr; });
  const auto exchange = [&]() -> SampleBlock& {
    workers.submit_chore();
    blocks[workers.next_slot()].clear();
    return blocks[workers.next_slot()];
  };
  Synthesizer synthesizer{*input_, options_, kinds, sequencer, blocks[workers.next_slot()], exchange};
  workers.run([&] {
    sequencer.run(synthesizer, with_recorded);
    workers.submit_chore();
  });
  session_.notes().merge(sequencer.losses().ledger());
}

void TraceReplay::for_each_sample(std::span<SampleSink* const> sinks, bool with_recorded) {
  const auto work = [&](unsigned worker, TraceReader& reader, const SampleBlock& block, std::size_t /*slot*/) {
    for (const TraceSample& entry : block.samples()) {
      reader.read(block, entry, [sink = sinks[worker]](const Sample& sample) { sink->add(sample); });
    }
  };
  run(with_recorded, sinks.size() == 1, work, [](std::size_t /*slot*/) {});
}

void TraceReplay::print_samples(std::span<SamplePrinter* const> printers,
                                const std::function<void(std::string_view)>& consume) {
  // A buffer goes back to the worker that filled it, whose CPU has it in its cache.
  std::mutex mutex;
  std::vector<std::vector<TextBuffer>> spare(session_.workers());
  std::vector<std::pair<unsigned, TextBuffer>> texts(TraceWorkers::slots_for(session_.workers()));
  const auto work = [&](unsigned worker, TraceReader& reader, const SampleBlock& block, std::size_t slot) {
    TextBuffer text;
    if (const std::lock_guard lock{mutex}; !spare[worker].empty()) {
      text = std::move(spare[worker].back());
      spare[worker].pop_back();
    }
    text.clear();
    printers[worker]->print_block(block, reader, text);
    texts[slot] = {worker, std::move(text)};
  };
  run(true, session_.has_counter_values(), work, [&](std::size_t slot) {
    auto& [worker, text] = texts[slot];
    consume(text.view());
    const std::lock_guard lock{mutex};
    spare[worker].push_back(std::move(text));
  });
}

}  // namespace hodo::replay
