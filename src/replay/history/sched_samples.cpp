#include "replay/history/sched_samples.hpp"

#include <absl/hash/hash.h>

namespace hodo::replay {

SchedEvents::SchedEvents(const perfdata::Recording& recording) {
  for (const Event& event : recording.events().all()) {
    if (event.samples_switches()) switches = &event;
    if (event.name == "sched:sched_waking" || (event.name == "sched:sched_wakeup" && wakings == nullptr))
      wakings = &event;
    if (event.serves_waits && event.name == perfdata::looks_event_name) looks = &event;
  }
  const perfdata::TracepointFormats formats{recording.header().feature(perfdata::feature::tracing_data)};
  const auto field = [&](const Event* event, std::string_view name) {
    const bool has_fields = event != nullptr && event->attr.type == PERF_TYPE_TRACEPOINT;
    return (has_fields ? field_of(formats, event->attr.config, name) : std::nullopt)
        .value_or(perfdata::TracepointField{});
  };
  flags = field(wakings, "common_flags");
  woken = field(wakings, "pid");
  previous = field(switches, "prev_pid");
  previous_state = field(switches, "prev_state");
  next = field(switches, "next_pid");
}

void SchedSampleReader::read(const perfdata::RecordView& record, Moment moment, std::vector<SchedSample>& samples) {
  using enum SchedSample::Kind;
  constexpr std::uint64_t sleeping_states = 0xff;
  constexpr std::uint64_t in_hard_interrupt = 0x08;
  const Event* event = all_.of_sample(record.body);
  if (event == nullptr) return;
  const auto kind = event == events_.switches  ? switching
                    : event == events_.wakings ? waking
                    : event == events_.looks   ? look
                                               : other;
  // Without wakings, the holder of a lock is named by its last sample of any event.
  if (kind == other && (events_.looks == nullptr || events_.wakings != nullptr)) return;
  if (perfdata::parse_sample(*event, record, fields_) != perfdata::SampleFault::none) return;

  SchedSample& sample = samples.emplace_back();
  sample.time = moment.time;
  sample.position = moment.position;
  sample.digest = digest_of_fields(moment);
  sample.pid = fields_.pid;
  sample.tid = fields_.tid;
  sample.cpu = fields_.cpu;
  sample.kind = kind;
  sample.is_for_waits_alone = event->serves_waits && kind != look;
  const auto id_in = [&](const perfdata::TracepointField& field) {
    return Tid{static_cast<std::int32_t>(field.number(fields_.raw).value_or(raw(no_tid)))};
  };
  if (kind == switching) {
    sample.previous = id_in(events_.previous);
    sample.next = id_in(events_.next);
    sample.is_preemption = (events_.previous_state.number(fields_.raw).value_or(0) & sleeping_states) == 0;
  } else if (kind == waking) {
    sample.next = id_in(events_.woken);
    sample.in_interrupt = (events_.flags.number(fields_.raw).value_or(0) & in_hard_interrupt) != 0;
  }
}

std::uint64_t SchedSampleReader::digest_of_fields(Moment moment) {
  if (!fields_.user_state.empty() || !fields_.branches.empty()) return RecordedStack::no_digest;
  const ThreadState& thread = threads_.at(fields_.pid, fields_.tid, moment);
  const std::string_view chain = as_text(fields_.callchain.bytes());
  std::uint64_t digest = absl::Hash<absl::string_view>{}({chain.data(), chain.size()});
  const auto address = [](const void* pointer) { return std::uint64_t{reinterpret_cast<std::uintptr_t>(pointer)}; };
  for (const std::uint64_t word : {address(fields_.event), raw(fields_.ip), address(thread.comm),
                                   std::uint64_t{raw(thread.space)} << 32 | raw(thread.kernel_space)})
    digest = absl::Hash<std::uint64_t>{}(digest ^ word);
  return digest;
}

}  // namespace hodo::replay
