#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/ledger.hpp"
#include "perfdata/write/preamble.hpp"
#include "recorder/aux_plan.hpp"
#include "recorder/settings.hpp"
#include "sampling/thread_plan.hpp"

namespace hodo::recorder {

/// An event that is opened once for each CPU, and whose samples are stored as the kernel made them.
struct PlannedEvent {
  std::string name;
  perf_event_attr attr{};
  std::string filter{};
  std::vector<int> cpus{};  ///< Empty: all.
  std::size_t leader = 0;   ///< Its own index, unless it is a later member of a group.
  /// It only reports mappings, names and switches, and runs even while sampling is paused. The file leaves it out and
  /// gives its records to the first event.
  bool only_tracks = false;
  std::optional<std::uint64_t> tag{};
  bool most_precise = false;
  bool traces = false;        ///< It writes to an AUX area.
  bool serves_waits = false;  ///< It is there only to give the waits their stacks and wakers.
  /// It follows the CPU and not the command's threads, so that a period goes on from one thread to the next. The
  /// samples of other programs must be dropped.
  bool is_on_whole_cpu = false;
  std::size_t ring_bytes = 0;  ///< What it would like, if that is more than usual.

  /// Whether its samples can be checked against its count. Those that carry counter values make up for lost ones.
  [[nodiscard]] bool is_in_books() const {
    return !only_tracks && !traces && !serves_waits && (attr.sample_type & PERF_SAMPLE_READ) == 0;
  }
};

struct EventPlan {
  std::vector<PlannedEvent> events;  ///< The first reports mappings and names, and exists on every CPU.
  /// Events whose periods the recorder controls. They are opened for each thread instead. A hybrid CPU has a plan for
  /// each kind of core.
  std::vector<sampling::ThreadPlan> programmed;
  std::optional<AuxPlan> trace;
  bool samples_whole_cpus = false;  ///< See PlannedEvent::is_on_whole_cpu.
  perfdata::ByteBuilder tracing_data;
  std::string cpu_id;
  std::vector<std::string> notices;  ///< Choices that were made for the user.
  Ledger ledger;
};

/// Resolves the events and fits them to what this kernel offers and permits.
[[nodiscard]] EventPlan plan_events(const Settings& settings);

/// Makes `attr` report what `tracker` reports besides samples.
void copy_tracking(const perf_event_attr& tracker, perf_event_attr& attr);

}  // namespace hodo::recorder
