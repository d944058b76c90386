#include "replay/history/sched_samples.hpp"

#include <absl/hash/hash.h>

namespace hodo::replay {

SchedSamples::SchedSamples(const perfdata::Recording& recording, const History& history)
    : recording_{recording}, order_{recording}, threads_{history} {
  for (const Event& event : recording.events().all()) {
    if (event.samples_switches()) switches_ = &event;
    if (event.name == "sched:sched_waking" || (event.name == "sched:sched_wakeup" && wakings_ == nullptr))
      wakings_ = &event;
    if (event.serves_waits && event.name == perfdata::looks_event_name) looks_ = &event;
  }
  const perfdata::TracepointFormats formats{recording.header().feature(perfdata::feature::tracing_data)};
  const auto field = [&](const Event* event, std::string_view name) {
    const bool has_fields = event != nullptr && event->attr.type == PERF_TYPE_TRACEPOINT;
    return (has_fields ? field_of(formats, event->attr.config, name) : std::nullopt)
        .value_or(perfdata::TracepointField{});
  };
  layout_ = {field(wakings_, "common_flags"), field(wakings_, "pid"), field(switches_, "prev_pid"),
             field(switches_, "prev_state"), field(switches_, "next_pid")};
}

std::span<const SchedSample> SchedSamples::next_wave() {
  return order_.next_wave([this](const perfdata::RecordView& record, Moment moment, std::vector<SchedSample>& samples) {
    take(record, moment, samples);
  });
}

void SchedSamples::take(const perfdata::RecordView& record, Moment moment, std::vector<SchedSample>& samples) {
  using enum SchedSample::Kind;
  constexpr std::uint64_t sleeping_states = 0xff;
  constexpr std::uint64_t in_hard_interrupt = 0x08;
  const Event* event = recording_.events().of_sample(record.body);
  if (event == nullptr) return;
  const auto kind = event == switches_ ? switching : event == wakings_ ? waking : event == looks_ ? look : other;
  // Without wakings, the holder of a lock is named by its last sample of any event.
  if (kind == other && (looks_ == nullptr || wakings_ != nullptr)) return;
  if (perfdata::parse_sample(*event, record, fields_) != perfdata::SampleFault::none) return;

  SchedSample& sample =
      samples.emplace_back(SchedSample{moment, digest_of_fields(moment), fields_.pid, fields_.tid, fields_.cpu});
  sample.kind = kind;
  sample.is_for_waits_alone = event->serves_waits && kind != look;
  const auto id_in = [&](const perfdata::TracepointField& field) {
    return Tid{static_cast<std::int32_t>(field.number(fields_.raw).value_or(raw(no_tid)))};
  };
  if (kind == switching) {
    sample.previous = id_in(layout_.previous);
    sample.next = id_in(layout_.next);
    sample.is_preemption = (layout_.previous_state.number(fields_.raw).value_or(0) & sleeping_states) == 0;
  } else if (kind == waking) {
    sample.next = id_in(layout_.woken);
    sample.in_interrupt = (layout_.flags.number(fields_.raw).value_or(0) & in_hard_interrupt) != 0;
  }
}

std::uint64_t SchedSamples::digest_of_fields(Moment moment) {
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
