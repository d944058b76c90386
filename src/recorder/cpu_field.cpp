#include "recorder/cpu_field.hpp"

#include "perfdata/events.hpp"

namespace hodo::recorder {

std::optional<CpuField> CpuField::of(std::span<const PlannedEvent> events) {
  CpuField field;
  field.rest_of_trailer_ = perfdata::size_of_fields(events[0].attr.sample_type, PERF_SAMPLE_IDENTIFIER);
  for (const PlannedEvent& event : events) {
    const std::uint64_t fields = event.attr.sample_type;
    // Beside a trace, the records cost next to nothing.
    if (event.traces || (fields & PERF_SAMPLE_CPU) == 0) return std::nullopt;
    if (event.only_tracks) continue;
    const std::size_t offset =
        sizeof(perf_event_header) + perfdata::size_of_fields(fields, perfdata::fields_before_cpu);
    if (field.offset_in_sample_ != 0 && field.offset_in_sample_ != offset) return std::nullopt;
    field.offset_in_sample_ = offset;
  }
  return field;
}

}  // namespace hodo::recorder
