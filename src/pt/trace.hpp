#pragma once

#include <cstdint>
#include <vector>

#include "base/io/mapped_file.hpp"
#include "pt/config.hpp"

namespace hodo::pt {

/// Trace with no loss in it, from one CPU or one thread. Call stacks do not carry over from one
/// stream of a queue to the next.
struct Stream {
  std::uint32_t queue = 0;
  std::vector<Bytes> pieces;  ///< Consecutive.
  std::uint64_t offset = 0;   ///< Of the first byte within the queue.
  Tsc reference = 0;          ///< A TSC from soon after the trace was written, or 0.
};

struct Trace {
  Config config;
  std::vector<Stream> streams;  ///< Those of one queue in order.
  /// The file that holds the pieces, if it is mapped: pages are fetched ahead and given back, to keep memory small.
  const MappedFile* file = nullptr;
  double nanoseconds_per_tick = 0;  ///< 0 if unknown.
};

}  // namespace hodo::pt
