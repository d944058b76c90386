#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace hodo::events {

enum class EventKind : std::uint8_t {
  hardware,    ///< On a core PMU, so it competes for counters.
  software,    ///< Counted by the kernel.
  tracepoint,  ///< Counted by the kernel, at a named place.
  breakpoint,  ///< Takes a debug register.
  uncore,      ///< On a PMU that CPUs share: memory channels, cache slices, energy.
  other,       ///< On another PMU that follows a task or CPU: msr, intel_pt, ibs_op.
  // perf's tool events have no encoding: whoever measures supplies the value, in nanoseconds.
  duration_time,
  user_time,
  system_time,
};

/// What one reading covers.
enum class Scope : std::uint8_t {
  task,    ///< A thread or a logical CPU, as the caller chooses.
  core,    ///< A physical core, whatever runs there.
  socket,  ///< A socket, die or cache domain, whatever runs there.
};

/// Intel's top-down metrics open only in a kernel group whose leader is `slots`.
enum class TopdownRole : std::uint8_t { none, slots, metric };

/// What limits the groups that an event can be in. Which counters can take it is left to the kernel.
struct CounterConstraint {
  bool taken_alone = false;                 ///< No other general counter may run with it.
  TopdownRole topdown = TopdownRole::none;  ///< A metric takes no counter of its own.
};

/// What to pass to perf_event_open for one PMU.
struct Encoding {
  /// Only what selects the event is set: size, type, configs, breakpoint fields, exclusions,
  /// precise_ip, pinned and exclusive. Sampling and read formats are left to the caller.
  perf_event_attr attr{};
  std::string pmu;  ///< "software", "cpu", "cpu_atom", "uncore_imc_3", ...
  /// Scope::task: the only CPUs on which it counts, or empty for all. Otherwise the CPUs to open
  /// it on, with no task: one for each socket or core, so that each is counted exactly once.
  std::vector<int> cpus;
  /// One of several core types. Time spent on the others is not multiplexing: do not scale for it.
  bool hybrid = false;
  CounterConstraint counters;
  /// The bits of `attr.config` that terms gave a value, so that a caller can default the others.
  std::uint64_t typed_config_bits = 0;
};

/// An event, ready to open. Its count is the sum over its encodings, times `scale`.
struct EncodedEvent {
  std::string name;  ///< As typed, or as given by name=. Each match of a wildcard has its own.
  EventKind kind = EventKind::software;
  Scope scope = Scope::task;
  std::vector<Encoding> encodings;  ///< One for each core type or uncore unit.
  /// Not empty: the name is valid but this machine cannot count it, for this reason, and there
  /// are no encodings. Generic and raw events are always encoded, and left to the kernel to refuse.
  std::string unsupported;

  std::optional<std::uint32_t> hardware_id;  ///< PERF_COUNT_HW_*, if it was named so, however it is encoded.

  double scale = 1;
  std::string unit;    ///< Of the scaled value: "ns" for the clocks, "Joules", "MiB"; often empty.
  bool gauge = false;  ///< Report the latest reading, never a difference or a sum over time.

  bool explicit_privilege = false;  ///< :u, :k or :h was typed, so a fallback must not change it.
  bool most_precise = false;        ///< :P asks for the highest precise_ip that opens.
  bool sample_read = false;         ///< :S asks for the group's counts in each sample.

  std::optional<std::uint64_t> period;          ///< period=
  std::optional<std::uint64_t> frequency;       ///< freq=
  std::optional<std::uint64_t> default_period;  ///< The vendor's advice.
  /// The terms that the caller registered, as typed. A term without a value has "1".
  std::map<std::string, std::string, std::less<>> caller_terms;

  /// If it is a sum of several counters, as some of PAPI's presets are: those, each with its factor as its `scale`.
  std::vector<EncodedEvent> summands;

  [[nodiscard]] bool is_supported() const { return unsupported.empty(); }
};

/// Whether two events count the same thing, whatever their names, so that one counter serves both.
[[nodiscard]] bool counts_the_same(const EncodedEvent& first, const EncodedEvent& second);

/// One item of an event list: a lone event, or events written in braces, the leader first.
struct EventGroup {
  std::vector<EncodedEvent> events;
  bool braced = false;  ///< The user asked for these to be scheduled together.
  bool weak = false;    ///< :W allows splitting the group when it cannot be opened whole.
  std::string text;     ///< As typed.
};

}  // namespace hodo::events
