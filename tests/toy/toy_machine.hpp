#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "trace/input/trace_info.hpp"

namespace hodo::test {

/// What to simulate, and how it is recorded.
struct Scenario {
  enum class Capture { stream, snapshots, inside_samples };

  unsigned seed = 1;
  unsigned cpus = 2;
  unsigned threads = 5;
  unsigned slices = 24;
  unsigned slice_instructions = 600;
  std::size_t psb_bytes = 256;
  /// Without switch records there is a buffer per thread.
  trace::SwitchSource switches = trace::SwitchSource::cpu_wide;
  Capture capture = Capture::stream;
  bool kernel = false;
  bool timed = true;
  bool cycle_accurate = false;
  bool pipe = false;
  bool indexed = true;
  bool rare_events = false;  ///< Transactions, PTWRITE, C-states and frequency changes.
  bool overflows = false;
  bool truncation = false;  ///< Halfway through, a buffer fills up and loses `lost_bytes`.
  std::size_t lost_bytes = 0;
  bool remap = false;               ///< Halfway through, a system call maps other code over the first program.
  bool kernel_patch = false;        ///< The saved kernel lacks one return, which a TEXT_POKE record puts in.
  bool kernel_is_new_code = false;  ///< A TEXT_POKE record holds all of it, as one does a trampoline.
  bool regions = false;             ///< Every other slice is in the region "odd".
  bool recorded_samples = false;
  bool filter = false;  ///< The first function of each program is left out of the trace.
};

/// A branch that was really taken.
struct TrueBranch {
  std::uint64_t from;
  std::uint64_t to;

  bool operator==(const TrueBranch&) const = default;
};

struct ToyRecording {
  std::string path;
  std::string vmlinux;
  std::vector<std::string> programs;
  /// By thread: branches within user code, and the number of user instructions.
  std::map<int, std::vector<TrueBranch>> branches;
  std::map<int, std::uint64_t> instructions;
  std::uint64_t instructions_in_region = 0;
  std::uint64_t overflows = 0;
};

/// Runs the threads of two processes, whose code differs but lies at the same addresses, on simulated CPUs. Writes
/// the programs and their Intel PT recording into `folder`.
ToyRecording record_toy_machine(const Scenario& scenario, const std::string& folder);

}  // namespace hodo::test
