#pragma once

#include "perfdata/framing.hpp"
#include "perfdata/header.hpp"

namespace hodo::perfdata {

/// What surrounds the records of a perf.data file.
struct Container {
  Header header;
  EventList events;
  Bytes data;
  std::uint64_t data_offset = 0;
  /// The recorder never came back to complete the header.
  bool unfinished = false;
  std::vector<Damage> damage;
};

/// Whether a file starts like a recording.
[[nodiscard]] bool has_magic(Bytes start);
/// Throws an Error that names the file unless it does.
void require_magic(Bytes start, const std::string& name);

/// Throws only if no record could be understood.
[[nodiscard]] Container read_container(Bytes file, const std::string& name);

/// Adds the event in the body of an ATTR record.
void add_event_from_record(Bytes body, EventList& events);

}  // namespace hodo::perfdata
