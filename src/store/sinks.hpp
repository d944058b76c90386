#pragma once

#include <string_view>
#include <vector>

#include "base/core/text_buffer.hpp"
#include "store/sample.hpp"

// How a reader takes what a scan yields.

namespace hodo::store {

/// Consecutive samples that differ only in their places. A trace passes the same places millions of times, so a sink
/// can keep what it made of each, and the source need work out only those that are new.
class SampleRun {
 public:
  /// The sink's own. All 0 until it writes there, and again if the source has forgotten the place.
  struct Memo {
    std::uint32_t start = 0;
    std::uint32_t size = 0;
    std::uint32_t generation = 0;
  };
  /// Samples of one place are equal in all but their thread, CPU, time and period.
  struct KnownPlace {
    const Function* function = nullptr;
    Memo memo;
    ModuleId module{};
    bool lacks_name = false;
  };
  struct Member {
    KnownPlace* place = nullptr;
    std::size_t number = 0;  ///< The source's own.
  };

  virtual ~SampleRun() = default;
  // Each is valid until the next call.
  /// What the members share. It has no addresses.
  [[nodiscard]] virtual const Sample& common() = 0;
  [[nodiscard]] virtual const Sample& sample(const Member& member) = 0;
  /// For a sink that keeps what it makes of the place. Its locations are passing ones, which cost the source no memory.
  [[nodiscard]] virtual const Sample& sample_once(const Member& member) = 0;

  std::span<Member> members;  ///< Never empty.
};

/// A stretch of which a source could make no samples.
struct Gap {
  Timestamp time{};
  Pid pid = no_pid;
  Tid tid = no_tid;
  Cpu cpu = no_cpu;
  RuntimeAddress address{};
  std::uint64_t code = 0;  ///< perf's number for the cause.
  std::string_view cause;
};

/// Each worker has its own sink, so a sink needs no lock.
class SampleSink {
 public:
  virtual ~SampleSink() = default;

  virtual void add(const Sample& sample) = 0;
  virtual void add_run(SampleRun& run) {
    for (const SampleRun::Member& member : run.members) add(run.sample(member));
  }
  virtual void add_gap(const Gap& /*gap*/) {}
  /// A record that is no sample, if the session has a source of them. `context` has its event, thread, CPU and time.
  virtual void add_record(const Sample& /*context*/, const perfdata::RecordView& /*record*/) {}
  /// In a scan by time, the samples up to the next call follow each other. Whatever the sink appends to `out` for them
  /// reaches the reader in order, after that of all earlier samples.
  virtual void begin_batch(TextBuffer& /*out*/) {}
};

/// One for each element.
template <class Sinks>
[[nodiscard]] std::vector<SampleSink*> pointers_to(Sinks& sinks) {
  std::vector<SampleSink*> pointers;
  pointers.reserve(sinks.size());
  for (auto& sink : sinks) pointers.push_back(&sink);
  return pointers;
}

/// A thread whose calls are known, under the name that it has now.
struct CallingThread {
  std::uint32_t number = 0;  ///< Dense. Each CPU has its own idle thread.
  Pid pid = no_pid;
  Tid tid = no_tid;
  Cpu cpu = no_cpu;
  const Comm* comm = nullptr;
  std::uint32_t region = 0;  ///< As in a sample.
};

struct CallStart {
  std::uint32_t function = 0;  ///< Dense.
  bool inferred = false;       ///< It was found running, and began some time before `time`.
  Timestamp time{};
  std::uint32_t region = 0;  ///< The thread's at `time`.
};

enum class CallEnd : std::uint8_t {
  returned,  ///< By its own return, or by a tail call.
  skipped,   ///< Left by a long jump, an exception or a switch of stacks.
  cut,       ///< Still open at a gap, or at the end.
};

/// Takes each thread's calls in strict nesting, with times that never decrease, from one worker at a time.
class CallSink {
 public:
  virtual ~CallSink() = default;

  /// A trace must be decoded for these.
  [[nodiscard]] virtual bool wants_functions() const { return true; }
  /// A whole call of a marked region or a probe. Those of each thread come in order of start, and need not nest.
  virtual void add_region_call(const CallingThread& /*thread*/, const perfdata::RegionCall& /*call*/) {}
  /// Comes before the first call of that function, in order of number.
  virtual void name_function(std::uint32_t /*function*/, const std::string& /*name*/) {}
  virtual void begin_call(const CallingThread& /*thread*/, const CallStart& /*start*/) {}
  /// The thread's innermost call ends.
  virtual void end_call(const CallingThread& /*thread*/, Timestamp /*time*/, CallEnd /*how*/) {}
  /// What the thread did in this time is not known. None of its calls is open.
  virtual void add_gap(const CallingThread& /*thread*/, Timestamp /*start*/, Timestamp /*end*/,
                       std::string_view /*cause*/) {}
};

}  // namespace hodo::store
