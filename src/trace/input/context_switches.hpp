#pragma once

#include <vector>

#include "perfdata/recording.hpp"
#include "trace/input/trace_info.hpp"

namespace hodo::trace {

/// A record that says which thread a CPU runs from now on.
struct ContextSwitch {
  enum class Kind : std::uint8_t {
    trace_start,
    announced,  ///< Written before the switch itself, while the old thread still runs.
    completed,
  };

  perfdata::Moment moment;
  Kind kind = Kind::trace_start;
  Cpu cpu = no_cpu;
  Pid pid = no_pid;  ///< Not always known.
  Tid tid = no_tid;
};

/// In time order. Throws an Error if the recording lacks the event that `source` promises.
[[nodiscard]] std::vector<ContextSwitch> read_context_switches(const perfdata::Recording& recording,
                                                               SwitchSource source);

}  // namespace hodo::trace
