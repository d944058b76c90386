// The walk over records as the kernel writes them: in this machine's byte order, one after another.
#pragma once

#include <linux/perf_event.h>

#include <span>

#include "base/core/bytes.hpp"

namespace hodo::kernel {

/// Calls `visit(const perf_event_header&, std::span<Byte> record)` for each record, header included. It stops at one
/// that is cut short or has an impossible size, and returns the bytes from there on.
template <class Byte, class Visit>
std::span<Byte> for_each_record(std::span<Byte> records, Visit&& visit) {
  while (records.size() >= sizeof(perf_event_header)) {
    const auto header = load<perf_event_header>(records.data());
    if (header.size < sizeof header || header.size > records.size()) break;
    visit(header, records.first(header.size));
    records = records.subspan(header.size);
  }
  return records;
}

}  // namespace hodo::kernel
