#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "base/core/ids.hpp"
#include "base/io/mapped_file.hpp"
#include "pt/code.hpp"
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

/// Who runs on a queue for a while, and in what address space.
struct RunningThread {
  Tid tid = no_tid;
  const CodeSource* code = nullptr;             ///< Never null; lives as long as the Sideband.
  Tsc until = std::numeric_limits<Tsc>::max();  ///< When to ask again.
};

/// What a recording says besides the trace. Several threads use it at once.
class Sideband {
 public:
  virtual ~Sideband() = default;
  /// `tsc` is 0 in a trace without time.
  [[nodiscard]] virtual RunningThread running(std::uint32_t queue, Tsc tsc) const = 0;
};

/// All that `hodo trace` needs of its input.
struct Trace {
  Config config;
  std::vector<Stream> streams;  ///< Those of one queue in order.
  const Sideband* sideband = nullptr;
  /// The file that holds the pieces, if it is mapped: pages are fetched ahead and given back, to keep memory small.
  const MappedFile* file = nullptr;
  double nanoseconds_per_tick = 0;  ///< 0 if unknown.
};

}  // namespace hodo::pt
