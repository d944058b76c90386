#include "replay/history/sched_samples.hpp"

#include "base/core/mix.hpp"
#include "base/core/prefetch.hpp"

namespace hodo::replay {
namespace {

/// A sum, so that no word has to wait for the one before. Each place has a key of its own.
struct Digest {
  std::uint64_t sum = 0;
  std::uint64_t key = 0;

  void add(std::uint64_t word) { sum += mix(key += 0xA0761D6478BD642F, word); }
};

}  // namespace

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

void SchedSampleReader::read(const perfdata::RecordView& record, Timestamp time, std::uint64_t position,
                             std::vector<SchedSample>& samples) {
  using enum SchedSample::Kind;
  constexpr std::uint64_t sleeping_states = 0xff;
  constexpr std::uint64_t ended_states = 0x30;
  constexpr std::uint64_t in_hard_interrupt = 0x08;
  expect_more(samples);
  if (record.header.type != PERF_RECORD_SAMPLE) return read_switch(record, time, position, samples.emplace_back());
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
  sample.time = time;
  sample.position = position;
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
  sample.digest = digest_of_fields({time, position});
}

void SchedSampleReader::read_switch(const perfdata::RecordView& record, Timestamp time, std::uint64_t position,
                                    SchedSample& sample) const {
  const perfdata::Trailer trailer = all_.trailer(record);
  const bool leaves = (record.header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
  sample.time = time;
  sample.position = position;
  sample.pid = trailer.pid;
  sample.tid = trailer.tid;
  sample.cpu = trailer.cpu;
  sample.region = trailer.region;
  sample.kind = leaves ? SchedSample::Kind::switch_out : SchedSample::Kind::switch_in;
  sample.is_preemption = (record.header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
}

std::uint64_t SchedSampleReader::digest_of_fields(Moment moment) {
  if (!fields_.user_state.empty() || !fields_.branches.empty()) return RecordedStack::no_digest;
  const ThreadState& thread = threads_.at(fields_.pid, fields_.tid, moment);
  const std::uint64_t names = mix(std::uint64_t{raw(fields_.event->id)} << 32 | raw(thread.comm->id),
                                  std::uint64_t{raw(thread.kernel_space)} << 32 | fields_.cpu_mode());
  const perfdata::Packed<std::uint64_t> chain = fields_.callchain;
  Digest by_address;
  by_address.add(names);
  by_address.add(raw(thread.space));
  by_address.add(raw(fields_.ip));
  for (std::size_t index = 0; index < chain.size(); ++index) by_address.add(chain[index]);
  if (keeps_addresses_) return by_address.sum;
  KnownDigest& known = known_[by_address.sum >> (64 - known_bits)];
  if (known.by_address != by_address.sum) known = {by_address.sum, digest_by_code(names, thread.space)};
  return known.by_code;
}

std::uint64_t SchedSampleReader::digest_by_code(std::uint64_t names, SpaceId space) {
  bool is_in_user = fields_.cpu_mode() == PERF_RECORD_MISC_USER;
  const auto code_at = [&](std::uint64_t entry) -> std::uint64_t {
    // Above any address of user space, an entry says something of the chain itself.
    if (!is_in_user || entry >> 60 != 0) return entry == perfdata::context_user_deferred ? raw(space) : entry;
    const Mapping* mapping = mappings_.find(space, RuntimeAddress{entry});
    return mapping != nullptr ? mix(raw(mapping->module->id), raw(mapping->offset_of(RuntimeAddress{entry}))) : 0;
  };
  Digest digest;
  digest.add(names);
  digest.add(code_at(raw(fields_.ip)));
  for (std::size_t index = 0; index < fields_.callchain.size(); ++index) {
    const std::uint64_t entry = fields_.callchain[index];
    if (perfdata::is_context(entry)) is_in_user = entry == static_cast<std::uint64_t>(PERF_CONTEXT_USER);
    digest.add(code_at(entry));
  }
  return digest.sum;
}

}  // namespace hodo::replay
