#include "counting/plan.hpp"

#include <linux/hw_breakpoint.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <set>
#include <span>

#include "counting/packing.hpp"

namespace hodo::counting {
namespace {

using events::TopdownRole;

bool same_counter(const Source& left, const Source& right) {
  return left.pmu == right.pmu && std::memcmp(&left.attr, &right.attr, sizeof left.attr) == 0;
}

bool wants_pmu_alone(const Source& source) { return source.alone || source.attr.exclusive != 0; }

Bundle numbers_below(std::size_t end) {
  Bundle numbers(end);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// A distinct thing to count.
struct Item {
  const Source* source = nullptr;
  std::size_t event = 0;
  std::size_t stage = 0;  ///< 0 if always on, else the metric group in whose turn it is.
  SlotList slots;
};

class Planner {
 public:
  Planner(const EventSet& set, const Driver& driver, PlanOptions options, bool rotate)
      : set_{set}, driver_{driver}, options_{options} {
    for (std::size_t event = 0; event < set.events.size(); ++event) add_items(event, rotate);
  }

  Plan finish() && {
    if (options_.whole_turns) {
      add_whole_turns(*options_.whole_turns);
    } else {
      add_multiplexed_groups();
    }
    link_events_and_metrics();
    return std::move(plan_);
  }

  [[nodiscard]] bool all_run_at_once() const { return run_at_once(numbers_below(items_.size())); }

 private:
  void add_multiplexed_groups() {
    add_written_groups();
    std::size_t last_stage = 0;
    for (const Item& item : items_) last_stage = std::max(last_stage, item.stage);
    for (std::size_t stage = 0; stage <= last_stage; ++stage) add_stage(stage);
    plan_.turns = std::max<std::size_t>(last_stage, 1);
    add_breakpoints();
    if (plan_.turns > 1 || options_.with_clock) {
      plan_.clock_slot = plan_.slots.size();
      begin_group({});
      add_slot({.pmu = "software", .attr = kernel::dummy_event_attr()}, std::nullopt);
    }
  }

  [[nodiscard]] bool serves(const Item& item, const SetEvent& event, const Source& source) const {
    const SetEvent& owner = set_.events[item.event];
    if (owner.written_group || event.written_group || owner.modes_chosen != event.modes_chosen) return false;
    if (!same_counter(*item.source, source)) return false;
    // Metric groups reuse what is counted anyway. An event that the user lists twice is counted twice, unless that
    // could cost a turn.
    return options_.whole_turns ? std::ranges::equal(owner.sources, event.sources, same_counter) : event.part != 0;
  }

  void add_items(std::size_t index, bool rotate) {
    const SetEvent& event = set_.events[index];
    const std::size_t stage = rotate ? event.part : 0;
    Bundle& ours = event_items_.emplace_back();
    for (const Source& source : event.sources) {
      const auto twin = std::find_if(items_.begin(), items_.end(), [&](const Item& item) {
        return item.stage == stage && serves(item, event, source);
      });
      ours.push_back(static_cast<std::size_t>(twin - items_.begin()));
      if (twin == items_.end()) items_.push_back({&source, index, stage, {}});
    }
  }

  /// The sources of a kernel group, leader first. Item numbers follow the same order, with none for a helper.
  [[nodiscard]] std::vector<std::pair<Source, std::optional<std::size_t>>> members(Bundle bundle) const {
    const auto has_role = [&](TopdownRole role) {
      return [this, role](std::size_t item) { return items_[item].source->role == role; };
    };
    std::vector<std::pair<Source, std::optional<std::size_t>>> result;
    const auto slots = std::find_if(bundle.begin(), bundle.end(), has_role(TopdownRole::slots));
    const auto follower = std::find_if(bundle.begin(), bundle.end(), has_role(TopdownRole::metric));
    if (slots != bundle.end()) {
      std::rotate(bundle.begin(), slots, slots + 1);
    } else if (follower != bundle.end()) {
      result.emplace_back(slots_leader_for(*items_[*follower].source), std::nullopt);
    }
    for (const std::size_t item : bundle) result.emplace_back(*items_[item].source, item);
    return result;
  }

  template <class Test>
  [[nodiscard]] bool any_source(const Bundle& bundle, Test test) const {
    return std::any_of(bundle.begin(), bundle.end(), [&](std::size_t item) { return test(*items_[item].source); });
  }

  /// Whether their PMU has counters for all of them.
  [[nodiscard]] bool get_counters(const Bundle& bundle) const {
    std::vector<perf_event_attr> attrs;
    for (const auto& [source, item] : members(bundle)) attrs.push_back(source.attr);
    const Source& first = *items_[bundle.front()].source;
    return driver_.fit_together(attrs, first.cpus, first.resource == Resource::socket);
  }

  /// Whether they can be one of several groups that the kernel multiplexes.
  [[nodiscard]] bool fits(const Bundle& bundle) const {
    const auto stays_single = [](const Source& source) { return wants_pmu_alone(source) || source.attr.pinned != 0; };
    return (bundle.size() == 1 || !any_source(bundle, stays_single)) && get_counters(bundle);
  }

  void begin_group(PlannedGroup group) {
    group.first_slot = plan_.slots.size();
    plan_.groups.push_back(group);
  }

  void add_slot(Source source, std::optional<std::size_t> item) {
    if (item) items_[*item].slots.push_back(plan_.slots.size());
    plan_.slots.push_back(
        {std::move(source), plan_.groups.size() - 1, item ? std::optional{items_[*item].event} : std::nullopt});
    ++plan_.groups.back().size;
  }

  void add_group(const Bundle& bundle, PlannedGroup group) {
    begin_group(group);
    for (auto& [source, item] : members(bundle)) add_slot(std::move(source), item);
  }

  /// A kernel group holds the events of one hardware PMU, so braces round several give a group for each.
  void add_written_groups() {
    std::map<std::size_t, std::map<std::string, Bundle>> written;
    for (std::size_t item = 0; item < items_.size(); ++item) {
      const Source& source = *items_[item].source;
      const bool hardware = source.resource == Resource::core || source.resource == Resource::socket;
      if (const auto id = set_.events[items_[item].event].written_group) {
        written[*id][hardware ? source.pmu : ""].push_back(item);
      }
    }
    for (auto& [id, by_pmu] : written) {
      Bundle& last = by_pmu.rbegin()->second;
      if (by_pmu.size() == 2 && by_pmu.contains("") && items_[last.front()].source->cpus.empty()) {
        last = joined(last, by_pmu.extract("").mapped());
      }
      for (const auto& [pmu, bundle] : by_pmu) add_group(bundle, {});
    }
  }

  [[nodiscard]] Bundle operands_among(const SetMetric& metric, const Bundle& candidates) const {
    Bundle operands;
    for (const std::size_t event : metric.events) {
      for (const std::size_t item : event_items_[event]) {
        if (holds(candidates, {item})) operands = joined(operands, {item});
      }
    }
    return operands;
  }

  /// Splits off the items that the kernel refuses even alone. They get groups of their own, to fail in.
  Bundle without_refused(Bundle items, std::optional<std::size_t> turn) {
    if (items.size() <= 1 || fits(items)) return items;
    std::erase_if(items, [&](std::size_t item) {
      if (fits({item})) return false;
      add_group({item}, {.turn = turn});
      return true;
    });
    return items;
  }

  [[nodiscard]] std::vector<Bundle> wanted_together(const Bundle& items) const {
    std::vector<Bundle> together;
    Bundle topdown;
    for (const std::size_t item : items) {
      if (items_[item].source->role != TopdownRole::none) topdown.push_back(item);
    }
    together.push_back(topdown);
    for (const SetMetric& metric : set_.metrics) together.push_back(operands_among(metric, items));
    return together;
  }

  [[nodiscard]] std::vector<Bundle> pack_items(const Bundle& items, const FitsAtOnce& fit, bool loose) const {
    return pack(items, wanted_together(items), fit, loose);
  }

  void add_stage(std::size_t stage) {
    const auto turn = stage == 0 ? std::nullopt : std::optional{stage - 1};
    std::map<std::string, Bundle> by_pmu;
    for (std::size_t item = 0; item < items_.size(); ++item) {
      const Source& source = *items_[item].source;
      if (items_[item].stage != stage || !items_[item].slots.empty()) continue;
      if (source.resource == Resource::none) add_group({item}, {.turn = turn});
      if (source.resource == Resource::core || source.resource == Resource::socket) by_pmu[source.pmu].push_back(item);
    }
    for (auto& [pmu, items] : by_pmu) {
      // On a hybrid CPU, groups that exclude each other add up to the time spent on their core type.
      const auto groups = pack_items(
          without_refused(std::move(items), turn), [this](const Bundle& bundle) { return fits(bundle); },
          set_.core_types == 1);
      for (const Bundle& bundle : groups) add_group(bundle, {.turn = turn, .shares_counters = groups.size() > 1});
    }
  }

  /// The kernel never multiplexes breakpoints, so we do: each further turn moves the same registers.
  void add_breakpoints() {
    Bundle taken;
    std::map<std::size_t, Bundle> by_stage;
    for (std::size_t item = 0; item < items_.size(); ++item) {
      if (items_[item].source->resource != Resource::breakpoint) continue;
      (items_[item].slots.empty() ? by_stage[items_[item].stage] : taken).push_back(item);
    }
    // Only their numbers decide whether they fit, so the kernel need not be asked about each combination.
    std::map<std::pair<std::size_t, std::ptrdiff_t>, bool> answers;
    const FitsAtOnce fit = [&](const Bundle& bundle) {
      const Bundle all = joined(taken, bundle);
      const auto on_code = std::count_if(all.begin(), all.end(), [this](std::size_t item) {
        return items_[item].source->attr.bp_type == HW_BREAKPOINT_X;
      });
      const auto [answer, is_new] = answers.try_emplace({all.size(), on_code});
      if (is_new) answer->second = get_counters(all);
      return answer->second;
    };
    const bool staged = plan_.turns > 1;
    std::vector<std::size_t> registers;
    for (auto& [stage, wanted] : by_stage) {
      const Bundle items = without_refused(std::move(wanted), std::nullopt);
      const auto rounds = pack_items(items, fit, false);
      if (!options_.share_breakpoints || (stage == 0 && (staged || rounds.size() <= 1))) {
        for (const std::size_t item : items) add_group({item}, {});
        taken = joined(taken, items);
        continue;
      }
      for (const Bundle& round : rounds) {
        const bool first = &round == rounds.data();
        add_round(round, first ? std::max<std::size_t>(stage, 1) - 1 : plan_.turns++, registers);
      }
    }
  }

  void add_round(const Bundle& round, std::size_t turn, std::vector<std::size_t>& registers) {
    for (std::size_t i = 0; i < round.size(); ++i) {
      const bool borrows = i < registers.size();
      if (!borrows) registers.push_back(plan_.groups.size());
      add_group({round[i]}, {.turn = turn, .borrows_from = borrows ? std::optional{registers[i]} : std::nullopt});
    }
  }

  /// Whether two items belong to one event, or to one pair of braces.
  [[nodiscard]] bool inseparable(std::size_t left, std::size_t right) const {
    const auto braces = set_.events[items_[left].event].written_group;
    return items_[left].event == items_[right].event ||
           (braces && braces == set_.events[items_[right].event].written_group);
  }

  [[nodiscard]] bool run_at_once(const Bundle& items) const {
    std::map<std::string, Bundle> by_pmu;
    for (const std::size_t item : items) {
      if (items_[item].source->resource != Resource::none) by_pmu[items_[item].source->pmu].push_back(item);
    }
    return std::all_of(by_pmu.begin(), by_pmu.end(), [this](const auto& entry) {
      const Bundle& rivals = entry.second;
      const bool shuts_others_out =
          items_[rivals.front()].source->resource == Resource::core && any_source(rivals, wants_pmu_alone);
      return (!shuts_others_out || inseparable(rivals.front(), rivals.back())) && get_counters(rivals);
    });
  }

  /// By the name of their core PMU; the others go under "".
  [[nodiscard]] std::map<std::string, Bundle> groups_of_turn(const Bundle& items) const {
    std::map<std::string, Bundle> groups;
    for (const std::size_t item : items) {
      const Source& source = *items_[item].source;
      groups[source.resource == Resource::core ? source.pmu : ""].push_back(item);
    }
    return groups;
  }

  [[nodiscard]] bool is_within(const TurnLimits& limits, const Bundle& items) const {
    std::set<std::size_t> events;
    for (const std::size_t item : items) events.insert(items_[item].event);
    std::size_t leaders = 0;
    for (const auto& [pmu, group] : groups_of_turn(items)) leaders += members(group).size() - group.size();
    return events.size() + leaders <= limits.events && items.size() + leaders <= limits.slots;
  }

  /// The items, cut where they may go to different turns.
  [[nodiscard]] std::vector<Bundle> inseparable_units() const {
    std::vector<Bundle> units;
    for (std::size_t item = 0; item < items_.size(); ++item) {
      if (item == 0 || !inseparable(item - 1, item)) units.emplace_back();
      units.back().push_back(item);
    }
    return units;
  }

  /// Returns the items for every turn, and leaves in `units` only those that can take turns beside them.
  Bundle take_always_counted(std::vector<Bundle>& units, const TurnLimits& limits, const FitsAtOnce& fit) const {
    Bundle always;
    std::erase_if(units, [&](const Bundle& unit) {
      if (!any_source(unit, [](const Source& source) { return source.attr.pinned != 0; })) return false;
      if (fit(joined(always, unit))) always = joined(always, unit);
      return true;
    });
    std::erase_if(units, [&](const Bundle& unit) { return !fit(joined(always, unit)); });
    const std::size_t most = always.size() + limits.always_counted;
    for (const Bundle& unit : units) {
      if (any_source(unit, [](const Source& source) { return source.resource != Resource::none; })) continue;
      const Bundle more = joined(always, unit);
      const auto still_fits = [&](const Bundle& other) { return is_within(limits, joined(more, other)); };
      if (more.size() <= most && std::all_of(units.begin(), units.end(), still_fits)) always = more;
    }
    std::erase_if(units, [&](const Bundle& unit) { return holds(always, unit); });
    return always;
  }

  void add_whole_turns(const TurnLimits& limits) {
    const FitsAtOnce fit = [&](const Bundle& items) { return is_within(limits, items) && run_at_once(items); };
    const Bundle all = numbers_below(items_.size());
    if (fit(all)) return add_whole_turn(all, 0);

    std::vector<Bundle> units = inseparable_units();
    const Bundle always = take_always_counted(units, limits, fit);
    const auto items_of = [&](const Bundle& chosen) {
      Bundle items = always;
      for (const std::size_t unit : chosen) items = joined(items, units[unit]);
      return items;
    };
    std::vector<Bundle> together;
    for (const Bundle& items : wanted_together(all)) {
      std::erase_if(together.emplace_back(numbers_below(units.size())), [&](std::size_t unit) {
        return std::ranges::find_first_of(units[unit], items) == units[unit].end();
      });
    }
    auto turns = pack(
        numbers_below(units.size()), std::move(together), [&](const Bundle& chosen) { return fit(items_of(chosen)); },
        false);
    if (turns.empty()) turns.emplace_back();
    plan_.turns = turns.size();
    for (std::size_t turn = 0; turn < turns.size(); ++turn) add_whole_turn(items_of(turns[turn]), turn);
  }

  void add_whole_turn(const Bundle& items, std::size_t turn) {
    for (const auto& [pmu, bundle] : groups_of_turn(items)) {
      add_group(bundle, {.turn = turn});
      // The kernel takes these from a group's leader, and any member leads if those before it fail to open.
      const bool pinned = any_source(bundle, [](const Source& source) { return source.attr.pinned != 0; });
      const bool exclusive = any_source(bundle, [](const Source& source) { return source.attr.exclusive != 0; });
      for (Slot& slot : std::span{plan_.slots}.subspan(plan_.groups.back().first_slot)) {
        slot.source.attr.pinned = pinned;
        slot.source.attr.exclusive = exclusive;
      }
    }
  }

  /// The item's slot in the group or turn that holds most of the metric's other items.
  [[nodiscard]] std::size_t slot_among(std::size_t item, const Bundle& operands) const {
    const auto companions = [&](std::size_t slot) {
      const auto beside = [&](std::size_t other) {
        const std::size_t ours = plan_.slots[slot].group;
        const std::size_t theirs = plan_.slots[other].group;
        return plan_.slots[slot].source.resource == Resource::breakpoint
                   ? plan_.groups[ours].turn == plan_.groups[theirs].turn
                   : ours == theirs;
      };
      return std::count_if(operands.begin(), operands.end(), [&](std::size_t other) {
        return std::any_of(items_[other].slots.begin(), items_[other].slots.end(), beside);
      });
    };
    const SlotList& slots = items_[item].slots;
    return *std::max_element(slots.begin(), slots.end(),
                             [&](std::size_t left, std::size_t right) { return companions(left) < companions(right); });
  }

  void link_events_and_metrics() {
    for (const Bundle& items : event_items_) {
      SlotList& slots = plan_.event_slots.emplace_back();
      for (const std::size_t item : items) {
        if (!items_[item].slots.empty()) slots.push_back(items_[item].slots.front());
      }
    }
    for (const SetMetric& metric : set_.metrics) {
      Bundle operands;
      for (const std::size_t event : metric.events) {
        for (const std::size_t item : event_items_[event]) operands = joined(operands, {item});
      }
      auto& lists = plan_.operand_slots.emplace_back();
      for (const std::size_t event : metric.events) {
        SlotList& slots = lists.emplace_back();
        for (const std::size_t item : event_items_[event]) {
          if (!items_[item].slots.empty()) slots.push_back(slot_among(item, operands));
        }
      }
    }
  }

  const EventSet& set_;
  const Driver& driver_;
  PlanOptions options_;
  std::vector<Item> items_;
  std::vector<Bundle> event_items_;
  Plan plan_;
};

}  // namespace

Plan make_plan(const EventSet& set, const Driver& driver, PlanOptions options) {
  if (options.whole_turns) return Planner{set, driver, options, false}.finish();
  const bool several_groups =
      std::any_of(set.events.begin(), set.events.end(), [](const SetEvent& event) { return event.part > 1; });
  if (several_groups && options.always_rotate) return Planner{set, driver, options, true}.finish();
  Plan at_once = Planner{set, driver, options, false}.finish();
  const bool crowded = at_once.turns > 1 || std::any_of(at_once.groups.begin(), at_once.groups.end(),
                                                        [](const auto& group) { return group.shares_counters; });
  return several_groups && crowded ? Planner{set, driver, options, true}.finish() : at_once;
}

bool fit_at_once(const EventSet& set, const Driver& driver) {
  return Planner{set, driver, {}, false}.all_run_at_once();
}

}  // namespace hodo::counting
