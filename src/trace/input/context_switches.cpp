#include "trace/input/context_switches.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/core/error.hpp"
#include "perfdata/sample_fields.hpp"
#include "perfdata/tracepoint_field.hpp"

namespace hodo::trace {
namespace {

[[noreturn]] void refuse_missing_switches(const perfdata::Recording& recording, std::string_view event) {
  throw Error{fmt::format("cannot decode the trace in '{}'", recording.name()),
              fmt::format("it needs {} to tell threads apart, and the file has none", event),
              "record it again, or use --no-itrace to read only the samples"};
}

void add_tracepoint_switches(const perfdata::Recording& recording, std::vector<ContextSwitch>& context_switches) {
  const auto& events = recording.events().all();
  const auto event =
      std::find_if(events.rbegin(), events.rend(), [](auto& e) { return e.name == "sched:sched_switch"; });
  if (event == events.rend()) refuse_missing_switches(recording, "the sched:sched_switch event");

  const perfdata::TracepointFormats formats{recording.header().feature(perfdata::feature::tracing_data)};
  const auto next_pid = field_of(formats, event->attr.config, "next_pid");
  perfdata::SampleFields fields;
  for (const perfdata::Chunk& chunk : recording.index().chunks) {
    recording.for_each_sample(chunk, [&](const perfdata::RecordView& record, std::uint64_t position) {
      if (recording.events().of_sample(record.body) != &*event) return;
      if (perfdata::parse_sample(*event, record, fields) != perfdata::SampleFault::none) return;
      const auto next = next_pid ? next_pid->number(fields.raw) : std::nullopt;
      if (!next) refuse_missing_switches(recording, "a description of sched:sched_switch");
      context_switches.push_back({{recording.events().order_of_sample(record.body), position},
                                  ContextSwitch::Kind::announced,
                                  fields.cpu,
                                  no_pid,
                                  Tid{static_cast<std::int32_t>(*next)}});
    });
  }
}

}  // namespace

std::vector<ContextSwitch> read_context_switches(const perfdata::Recording& recording, SwitchSource source) {
  const auto& events = recording.events().all();
  if (source == SwitchSource::per_task &&
      std::none_of(events.begin(), events.end(), [](auto& event) { return event.attr.context_switch != 0; })) {
    refuse_missing_switches(recording, "context-switch records");
  }

  std::vector<ContextSwitch> context_switches;
  const auto add_named = [&](const perfdata::RecordView& record, perfdata::Moment moment, ContextSwitch::Kind kind) {
    Cursor body{record.body};
    context_switches.push_back(
        {moment, kind, recording.events().trailer(record).cpu, body.read<Pid>(), body.read<Tid>()});
  };
  recording.for_each_side_band([&](const perfdata::RecordView& record, perfdata::Moment moment) {
    if (record.header.type == PERF_RECORD_ITRACE_START) add_named(record, moment, ContextSwitch::Kind::trace_start);
  });
  recording.for_each_switch([&](const perfdata::RecordView& record, perfdata::Moment moment) {
    if ((record.header.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0) {
      const auto trailer = recording.events().trailer(record);
      context_switches.push_back({moment, ContextSwitch::Kind::completed, trailer.cpu, trailer.pid, trailer.tid});
    } else if (record.header.type == PERF_RECORD_SWITCH_CPU_WIDE && source == SwitchSource::cpu_wide) {
      add_named(record, moment, ContextSwitch::Kind::announced);
    }
  });
  if (source == SwitchSource::tracepoint) add_tracepoint_switches(recording, context_switches);
  std::ranges::stable_sort(context_switches, {}, &ContextSwitch::moment);
  return context_switches;
}

}  // namespace hodo::trace
