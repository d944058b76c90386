#include "replay/history/sched_samples.hpp"

#include "base/core/mix.hpp"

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
  constexpr std::uint64_t ended_states = 0x30;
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
  sample.pid = fields_.pid;
  sample.tid = fields_.tid;
  sample.cpu = fields_.cpu;
  sample.kind = kind;
  sample.is_for_waits_alone = event->serves_waits && kind != look;
  const auto id_in = [&](const perfdata::TracepointField& field) __attribute__((always_inline)) {
    return Tid{static_cast<std::int32_t>(field.number(fields_.raw).value_or(raw(no_tid)))};
  };
  if (kind == switching) {
    sample.previous = id_in(events_.previous);
    sample.next = id_in(events_.next);
    const std::uint64_t state = events_.previous_state.number(fields_.raw).value_or(0);
    sample.is_preemption = (state & sleeping_states) == 0;
    // Neither the idle task nor a thread that has ended begins a wait.
    if (raw(sample.previous) == 0 || (state & ended_states) != 0) return;
  } else if (kind == waking) {
    sample.next = id_in(events_.woken);
    sample.in_interrupt = (events_.flags.number(fields_.raw).value_or(0) & in_hard_interrupt) != 0;
  }
  sample.digest = digest_of_fields(moment);
}

std::uint64_t SchedSampleReader::digest_of_fields(Moment moment) {
  if (!fields_.user_state.empty() || !fields_.branches.empty()) return RecordedStack::no_digest;
  const ThreadState& thread = threads_.at(fields_.pid, fields_.tid, moment);
  const perfdata::Packed<std::uint64_t> chain = fields_.callchain;
  // A sum, so that no word has to wait for the one before. Each place has a key of its own.
  std::uint64_t digest = 0;
  std::uint64_t key = 0;
  const auto add = [&](std::uint64_t word) { digest += mix(key += 0xA0761D6478BD642F, word); };
  const auto is_by_code = [&](bool is_in_user) { return is_in_user && !keeps_addresses_; };
  bool by_code = is_by_code(fields_.cpu_mode() == PERF_RECORD_MISC_USER);
  add(std::uint64_t{raw(fields_.event->id)} << 32 | raw(thread.comm->id));
  add(std::uint64_t{raw(thread.kernel_space)} << 32 | (keeps_addresses_ ? raw(thread.space) : 0));
  add(by_code ? digest_of_code(thread.space, raw(fields_.ip)) : raw(fields_.ip));
  for (std::size_t index = 0; index < chain.size(); ++index) {
    const std::uint64_t entry = chain[index];
    if (entry >= static_cast<std::uint64_t>(PERF_CONTEXT_MAX)) {
      by_code = is_by_code(entry == static_cast<std::uint64_t>(PERF_CONTEXT_USER));
      add(entry == perfdata::context_user_deferred ? raw(thread.space) : entry);
    } else {
      add(by_code ? digest_of_code(thread.space, entry) : entry);
    }
  }
  return digest;
}

std::uint64_t SchedSampleReader::digest_of_code(SpaceId space, std::uint64_t address) {
  // Above any address of user space, an entry says something of the chain itself.
  if (address >> 60 != 0) return address;
  const Mapping* mapping = mappings_.find(space, RuntimeAddress{address});
  return mapping != nullptr ? mix(raw(mapping->module->id), raw(mapping->offset_of(RuntimeAddress{address}))) : 0;
}

}  // namespace hodo::replay
