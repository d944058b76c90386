// The records that a sink is given, in the form that perfdata's parsers take.
#pragma once

#include "kernel/record_walk.hpp"
#include "perfdata/events.hpp"
#include "perfdata/write/preamble.hpp"

namespace hodo::recorder {

[[nodiscard]] inline perfdata::EventList event_list_of(const perfdata::Preamble& preamble) {
  perfdata::EventList events;
  for (const auto& event : preamble.events) {
    const perfdata::EventId id = events.add(bytes_of(event.attr)).id;
    for (const auto sample_id : event.ids) events.add_sample_id(id, sample_id);
  }
  return events;
}

/// The record that starts `records`, which a walk has found to be whole.
[[nodiscard]] inline perfdata::RecordView first_record_view(Bytes records) {
  const auto header = load<perf_event_header>(records.data());
  return {header, records.first(header.size).subspan(sizeof header)};
}

/// Calls `visit(const perfdata::RecordView&, Bytes whole_record)` for each.
template <class Visit>
void for_each_record_view(Bytes records, Visit visit) {
  kernel::for_each_record(records,
                          [&](const perf_event_header&, Bytes whole) { visit(first_record_view(whole), whole); });
}

}  // namespace hodo::recorder
