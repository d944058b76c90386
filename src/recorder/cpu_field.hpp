#pragma once

#include <array>
#include <optional>
#include <span>

#include "base/core/ids.hpp"
#include "perfdata/write/byte_builder.hpp"
#include "recorder/event_plan.hpp"

namespace hodo::recorder {

/// Every field that the kernel writes costs the sampled thread time, and the ring room. All of a ring's records are of
/// one CPU, so the kernel can leave that field out for the recorder to put in.
class CpuField {
 public:
  /// Nothing unless the field has the same place in all the events' records.
  [[nodiscard]] static std::optional<CpuField> of(std::span<const PlannedEvent> events);

  /// Appends a record that lacks the field as the kernel would have written it with it.
  void put_record(perfdata::ByteBuilder& out, const perf_event_header& header, Bytes record, Cpu cpu) const {
    const std::size_t start = out.size();
    const std::size_t before = header.type == PERF_RECORD_SAMPLE ? offset_in_sample_ : record.size() - rest_of_trailer_;
    out.put(record.first(before));
    out.put(bytes_of(std::array{cpu, Cpu{0}}));
    out.put(record.subspan(before));
    out.end_record(start);
  }

 private:
  std::size_t offset_in_sample_ = 0;
  std::size_t rest_of_trailer_ = 0;
};

}  // namespace hodo::recorder
