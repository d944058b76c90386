// The records that a sink is given, in the form that perfdata's parsers take.
#pragma once

#include "kernel/record_walk.hpp"
#include "perfdata/records.hpp"

namespace hodo::recorder {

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
