// What is to be counted, resolved for one machine but not yet planned or opened.
#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/ledger.hpp"
#include "events/resolver.hpp"
#include "metrics/group.hpp"

namespace hodo::counting {

/// What an event competes for, and where it must be opened.
enum class Resource : std::uint8_t {
  none,        ///< Software events and tracepoints: any number run at once.
  core,        ///< A counter of the CPU that the thread is on.
  breakpoint,  ///< A debug register, held from opening to closing.
  socket,      ///< A counter shared by many CPUs, opened once on each CPU of its PMU's mask.
};

/// One PMU's share of an event: there is one for each core type, memory channel or cache slice.
struct Source {
  std::string pmu;
  perf_event_attr attr{};
  Resource resource = Resource::none;
  std::vector<int> cpus;  ///< The CPUs of this core type, or the socket PMU's mask; empty for all.
  events::TopdownRole role = events::TopdownRole::none;
  bool alone = false;  ///< The vendor says that it must not share the PMU.
};

/// Intel's `slots` event on the PMU and in the modes of a top-down metric, which counts only behind it.
[[nodiscard]] Source slots_leader_for(Source metric);

struct SetEvent {
  std::string name;  ///< As typed.
  std::string group;
  std::string unit;
  double scale = 1;
  events::EventKind kind = events::EventKind::software;
  std::vector<Source> sources;
  std::string unavailable;                     ///< Why there are no sources.
  std::optional<std::size_t> written_group;    ///< Equal for events that the user put in one pair of braces.
  std::size_t part = 0;                        ///< 0 for listed events; N for those of the Nth metric group.
  bool modes_chosen = false;                   ///< The user said ':u' or ':k', so there is no falling back.
  bool is_left_to_regions = false;             ///< It has no sources, and whoever took them away gives the warning.
  std::optional<std::uint32_t> hardware_id{};  ///< PERF_COUNT_HW_*, if it was named so.
  bool gauge = false;                          ///< A level, such as a temperature: never subtracted.
};

struct SetMetric {
  metrics::Metric metric;
  std::string group;
  std::vector<std::size_t> events;  ///< Its operands, by their index in the set. With none, any count may be one.
};

struct EventSet {
  std::vector<SetEvent> events;
  std::vector<SetMetric> metrics;
  std::size_t core_types = 1;
  bool has_regions_too =
      false;  ///< Regions count some events that need privilege here, so warnings say which is meant.
  Ledger ledger;
};

/// The events of `lists`, as `-e` takes them, then those of the metric `groups`, as `-M` does. Listed events bring the
/// usual ratios between them, such as instructions per cycle. With neither, a summary that suits the machine.
[[nodiscard]] EventSet make_event_set(const events::Resolver& resolver, const std::vector<std::string>& lists,
                                      const std::vector<std::string>& groups);

/// Adds top-down level 1 for the cores that keep it in a register, where it leaves the summary's events their counters.
void add_free_topdown(EventSet& set, const events::Resolver& resolver);

}  // namespace hodo::counting
