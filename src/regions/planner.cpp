#include "regions/planner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "counting/packing.hpp"
#include "regions/arena/description.hpp"
#include "regions/markers/thread_selector.hpp"
#include "regions/markers/tick_clock.hpp"

namespace hodo::regions {
namespace {

using counting::Bundle;
using counting::Resource;
using counting::SetEvent;
using events::TopdownRole;

constexpr std::chrono::nanoseconds default_turn = std::chrono::milliseconds{10};
/// Events that need no counter are in every turn, up to this many.
constexpr std::size_t most_always_counted = 7;

bool counts_alike(const SetEvent& left, const SetEvent& right) {
  return left.modes_chosen == right.modes_chosen &&
         std::equal(left.sources.begin(), left.sources.end(), right.sources.begin(), right.sources.end(),
                    [](const auto& one, const auto& other) { return plan_of(one.attr) == plan_of(other.attr); });
}

bool has_role(const SetEvent& event, TopdownRole role) {
  return std::any_of(event.sources.begin(), event.sources.end(),
                     [&](const auto& source) { return source.role == role; });
}

/// A ring adds to the cost of every occurrence, so it suits only events that are themselves costly.
Source source_for_software(const perf_event_attr& attr) {
  if (attr.type != PERF_TYPE_SOFTWARE) return Source::system_call;
  switch (attr.config) {
    case PERF_COUNT_SW_TASK_CLOCK:
    case PERF_COUNT_SW_CPU_CLOCK: return Source::task_clock;
    case PERF_COUNT_SW_PAGE_FAULTS:
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
    case PERF_COUNT_SW_CPU_MIGRATIONS:
    case PERF_COUNT_SW_ALIGNMENT_FAULTS:
    case PERF_COUNT_SW_EMULATION_FAULTS: return Source::ring;
    default: return Source::system_call;
  }
}

/// Sources that compete for one kind of counter.
class Demand {
 public:
  void add(const SetEvent& event) {
    for (const counting::Source& source : event.sources) {
      if (source.resource == Resource::core || source.resource == Resource::breakpoint)
        by_pmu_[source.pmu].push_back(&source);
    }
  }

  [[nodiscard]] bool fits(const counting::Driver& driver) const {
    return std::all_of(by_pmu_.begin(), by_pmu_.end(), [&](const auto& entry) {
      std::vector<perf_event_attr> attrs;
      for (const counting::Source* source : entry.second) {
        if (source->alone && entry.second.size() > 1) return false;
        attrs.push_back(source->attr);
      }
      return driver.fit_together(attrs, entry.second.front()->cpus, false);
    });
  }

 private:
  std::map<std::string, std::vector<const counting::Source*>> by_pmu_;
};

class RegionPlanner {
 public:
  RegionPlanner(const counting::EventSet& set, const Options& options, const counting::Driver& driver)
      : set_{set}, options_{options}, driver_{driver} {
    if (set.events.size() > Description::max_named_events) throw too_many();
    description_.ledger = set.ledger;
    for (const SetEvent& event : set.events) description_.events.push_back(describe(event));
    for (const auto& metric : set.metrics) description_.metrics.push_back({metric.metric, metric.group});
  }

  void fill(Plan& plan) const {
    if (items_.size() > max_events) throw too_many();
    const std::vector<Bundle> turns = make_turns();
    if (turns.size() > max_turns) throw too_many();
    plan.turn_count = static_cast<std::uint32_t>(turns.size());
    for (std::size_t turn = 0; turn < turns.size(); ++turn) add_turn(plan, turn, with_leader(turns[turn]));
    description_.store_in(plan);
    if (!is_valid(plan)) throw too_many();
  }

 private:
  static UsageError too_many() {
    return {"cannot measure regions", fmt::format("at most {} events in {} turns are possible", max_events, max_turns),
            "ask for fewer in one run"};
  }

  Description::Event describe(const SetEvent& event) {
    Description::Event described{{.event = event.name, .group = event.group, .unit = event.unit, .scale = event.scale}};
    described.is_time = event.kind == events::EventKind::duration_time;
    if (described.is_time) return described;
    described.blank.reason = why_not(event);
    if (!described.blank.reason.empty()) return described;
    if (has_role(event, TopdownRole::metric) && !slots_item_) {
      SetEvent slots = event;
      for (counting::Source& source : slots.sources) source = counting::slots_leader_for(source);
      slots_item_ = item_for(slots);
    }
    described.counted_as = item_for(event);
    if (has_role(event, TopdownRole::slots)) slots_item_ = described.counted_as;
    return described;
  }

  [[nodiscard]] std::string why_not(const SetEvent& event) const {
    if (!event.unavailable.empty()) return event.unavailable;
    if (event.sources.empty()) return "it is known only for the whole of a command";
    if (event.gauge || event.sources[0].resource == Resource::socket) {
      return "it covers a whole socket or core, and cannot be charged to one thread's regions";
    }
    for (const counting::Source& source : event.sources) {
      if (source.role == TopdownRole::metric) continue;
      perf_event_attr attr = source.attr;
      attr.disabled = 1;
      int error = driver_.make_group(kernel::Target::self())->add(attr);
      if (!event.modes_chosen && kernel::may_work_in_user_mode(error, attr)) {
        attr.exclude_kernel = attr.exclude_hv = 1;
        error = driver_.make_group(kernel::Target::self())->add(attr);
      }
      if (error != 0) return kernel::explain_open_failure(error, attr, kernel::Target::self(), driver_.host()).cause;
    }
    return {};
  }

  std::size_t item_for(const SetEvent& event) {
    const auto same =
        std::find_if(items_.begin(), items_.end(), [&](const SetEvent& item) { return counts_alike(item, event); });
    if (same != items_.end()) return static_cast<std::size_t>(same - items_.begin());
    items_.push_back(event);
    return items_.size() - 1;
  }

  /// The items in the order they are opened: top-down metrics count only behind `slots`.
  [[nodiscard]] std::vector<std::size_t> with_leader(Bundle bundle) const {
    const auto is_topdown = [&](std::size_t item) {
      return item == slots_item_ || has_role(items_[item], TopdownRole::metric);
    };
    if (std::none_of(bundle.begin(), bundle.end(), is_topdown)) return bundle;
    std::erase(bundle, *slots_item_);
    bundle.insert(bundle.begin(), *slots_item_);
    return bundle;
  }

  [[nodiscard]] bool fits(const Bundle& bundle) const {
    Demand demand;
    std::size_t counters = 0;
    const auto members = with_leader(bundle);
    for (const std::size_t item : members) {
      demand.add(items_[item]);
      counters += items_[item].sources.size();
    }
    return members.size() < max_columns && counters <= max_turn_counters && demand.fits(driver_);
  }

  [[nodiscard]] std::vector<Bundle> wanted_together(const Bundle& candidates) const {
    std::vector<Bundle> bundles(set_.metrics.size());
    std::map<std::size_t, Bundle> written;
    const auto add = [&](Bundle& bundle, std::size_t event) {
      const auto item = description_.events[event].counted_as;
      if (item && counting::holds(candidates, {*item})) bundle = counting::joined(bundle, {*item});
    };
    for (std::size_t metric = 0; metric < set_.metrics.size(); ++metric) {
      for (const std::size_t event : set_.metrics[metric].events) add(bundles[metric], event);
    }
    for (std::size_t event = 0; event < set_.events.size(); ++event) {
      if (const auto group = set_.events[event].written_group) add(written[*group], event);
    }
    for (const auto& [group, bundle] : written) bundles.push_back(bundle);
    return bundles;
  }

  [[nodiscard]] std::vector<Bundle> make_turns() const {
    Bundle always;
    Bundle rotating;
    for (std::size_t item = 0; item < items_.size(); ++item) {
      const bool is_free = items_[item].sources[0].resource == Resource::none && always.size() < most_always_counted;
      (is_free ? always : rotating).push_back(item);
    }
    auto turns = counting::pack(
        rotating, wanted_together(rotating),
        [&](const Bundle& bundle) { return fits(counting::joined(always, bundle)); }, false);
    if (turns.empty()) turns.emplace_back();
    for (Bundle& turn : turns) turn = counting::joined(always, turn);
    return turns;
  }

  void add_turn(Plan& plan, std::size_t turn, const std::vector<std::size_t>& items) const {
    const bool has_topdown = !items.empty() && items.front() == slots_item_;
    std::vector<std::string_view> group_pmus{""};
    std::uint8_t column = 0;
    for (const std::size_t item : items) {
      ++column;
      for (const counting::Source& source : items_[item].sources) {
        const bool is_core = source.resource == Resource::core;
        auto group = std::find(group_pmus.begin(), group_pmus.end(), is_core ? std::string_view{source.pmu} : "");
        if (group == group_pmus.end()) group = group_pmus.insert(group, source.pmu);
        if (plan.counter_count == max_counters) throw too_many();
        CounterPlan& counter = plan.counters[plan.counter_count++] = plan_of(source.attr);
        if (is_core) {
          counter.source = options_.always_read || has_topdown ? Source::core_read : Source::core;
        } else {
          counter.source = options_.always_read ? Source::system_call : source_for_software(source.attr);
        }
        counter.turn = static_cast<std::uint8_t>(turn);
        counter.group = static_cast<std::uint8_t>(group - group_pmus.begin());
        counter.column = column;
        counter.event = static_cast<std::uint8_t>(item);
        counter.one_core_type = is_core && items_[item].sources.size() < set_.core_types;
        counter.may_leave_out_kernel = !items_[item].modes_chosen;
      }
    }
  }

  const counting::EventSet& set_;
  const Options& options_;
  const counting::Driver& driver_;
  Description description_;
  std::vector<SetEvent> items_;  ///< The distinct things to count.
  std::optional<std::size_t> slots_item_;
};

std::vector<std::string> list_of(const std::string& text) {
  return text.empty() ? std::vector<std::string>{} : std::vector{text};
}

}  // namespace

std::unique_ptr<Plan> plan_regions(const counting::EventSet& set, const Options& options,
                                   const counting::Driver& driver) {
  auto plan = std::make_unique<Plan>();
  const auto turn = options.turn.count() == 0 ? default_turn : options.turn;
  if (turn < std::chrono::milliseconds{1} || turn > std::chrono::hours{24} || options.timeout.count() < 0) {
    throw UsageError{"cannot measure regions", "a turn must last from 1 ms to 24 h, and a timeout cannot be negative"};
  }
  check_selector(options.threads);
  if (options.threads.size() >= plan->threads.size()) {
    throw UsageError{"cannot select threads",
                     fmt::format("the list is longer than {} characters", plan->threads.size() - 1),
                     "use ranges, or a pattern of names"};
  }
  options.threads.copy(plan->threads.data(), options.threads.size());
  plan->turn_ns = static_cast<std::uint64_t>(turn.count());
  plan->split_idle = options.split_idle;
  RegionPlanner{set, options, driver}.fill(*plan);
  plan->tick_scale = TickClock::measure_scale();
  return plan;
}

std::unique_ptr<Plan> plan_regions(const Options& options) {
  const auto machine = events::Machine::host();
  const events::Resolver resolver{machine};
  std::vector<std::string> groups;
  for (const auto group : split(options.metrics, ",")) groups.emplace_back(group);
  return plan_regions(counting::make_event_set(resolver, list_of(options.events), groups), options);
}

std::vector<std::size_t> crowded_out_events(const counting::EventSet& set, const Plan& plan,
                                            const counting::Driver& driver) {
  const Description description = Description::of(plan);
  std::vector<std::size_t> competing;
  std::vector<bool> seen(max_events);
  Demand demand;
  for (std::size_t event = 0; event < set.events.size(); ++event) {
    const auto item = description.events[event].counted_as;
    if (!item || set.events[event].sources[0].resource == Resource::none) continue;
    competing.push_back(event);
    if (!seen[*item]) demand.add(set.events[event]);
    seen[*item] = true;
  }
  if (plan.turn_count > 1) return competing;
  std::erase_if(competing, [&](std::size_t event) {
    Demand more = demand;
    more.add(set.events[event]);
    if (!more.fits(driver)) return false;
    demand = std::move(more);
    return true;
  });
  return competing;
}

}  // namespace hodo::regions
