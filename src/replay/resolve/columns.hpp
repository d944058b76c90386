#pragma once

#include <cstddef>

namespace hodo::replay {

/// What to work out of each sample, besides its event, period, thread name and function. What is not asked for costs
/// nothing.
struct Columns {
  /// Its time, thread, CPU, region, address and other recorded fields.
  bool context = false;
  bool stacks = true;
  bool inlined = true;  ///< In stacks.
  /// Also those of the C library, whose debug data takes long to unpack.
  bool inlined_in_libc = true;
  bool lines = false;
  /// Without this, all addresses of a function may share one Location, which then has no offsets, and the frames of a
  /// wait may have their addresses in another process.
  bool offsets = false;
  /// Without this, kernel addresses may all be one function, and the kernel's symbols need not be read.
  bool kernel_names = true;
  /// Stand-ins for the samples that the books show to be missing.
  bool unsampled = true;
  bool branches = false;
  bool target = false;
  bool data = false;
  bool wait_causes = false;  ///< And wakers.
  // Parts of a sample's Execution.
  bool code = false;
  bool call_depth = false;
  bool cycles = false;
  std::size_t max_stack = 4096;
};

}  // namespace hodo::replay
