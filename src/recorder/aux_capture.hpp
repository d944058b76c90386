#pragma once

#include <sys/types.h>

#include <cstdint>

#include "kernel/ring.hpp"
#include "perfdata/write/byte_builder.hpp"

namespace hodo::recorder {

/// 0 on processors that have no Intel PT.
[[nodiscard]] std::uint64_t read_tsc();

/// Turns one CPU's AUX area into AUXTRACE records.
class AuxCapture {
 public:
  /// `queue` numbers the areas from 0. `tid` is the traced process, or -1.
  AuxCapture(kernel::AuxRing ring, std::uint32_t queue, int cpu, pid_t tid)
      : ring_{ring}, queue_{queue}, cpu_{cpu}, tid_{tid} {}

  /// In a full trace: takes all that is waiting. The result is one record with its trace, or empty.
  [[nodiscard]] perfdata::ByteBuilder take_new();
  /// In an area that overwrites itself, while tracing is stopped: takes all from its oldest PSB on, unless nothing has
  /// changed. Snapshots overlap, as perf's do, for that is how a decoder knows that nothing is missing between them.
  [[nodiscard]] perfdata::ByteBuilder take_snapshot();

 private:
  [[nodiscard]] perfdata::ByteBuilder record_of(Bytes first, Bytes second, std::uint64_t offset) const;

  kernel::AuxRing ring_;
  std::uint32_t queue_;
  int cpu_;
  pid_t tid_;
  std::uint64_t snapshot_offset_ = 0;
  std::size_t snapshot_hash_ = 0;
};

/// The trace in one of those records.
[[nodiscard]] Bytes trace_in(const perfdata::ByteBuilder& record);

}  // namespace hodo::recorder
