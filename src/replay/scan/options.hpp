#pragma once

#include <memory>
#include <optional>

#include "symbols/library.hpp"
#include "trace/samples/itrace.hpp"

namespace hodo::replay {

/// How much of each sample to work out. What is not asked for costs nothing.
struct Detail {
  bool stacks = true;
  bool inlined = true;  ///< In stacks.
  bool lines = false;
  bool branches = false;
  /// Without this, all addresses of a function may share one Location, which then has no offsets.
  bool offsets = true;
  /// Unordered passes may sum samples that have no stacks. A sum has only its event, thread name and leaf location.
  bool summed = false;
  /// Without this, kernel addresses are all one function, and the kernel's symbols are not read.
  bool kernel_names = true;
  std::size_t max_stack = 4096;
};

struct Options {
  Detail detail;
  symbols::SearchOptions search;
  /// To share parsed binaries between sessions; `search` is then unused.
  std::shared_ptr<symbols::Library> library;
  /// Without this, a processor trace is passed over.
  std::optional<ItraceOptions> itrace;
  /// For a recording made with --off-cpu, `for_each_sample` also gives the waits, as the event "off-cpu".
  bool waits = true;
  unsigned threads = 1;
  bool progress = false;
};

}  // namespace hodo::replay
