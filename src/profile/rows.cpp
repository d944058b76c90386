#include "profile/rows.hpp"

#include <algorithm>
#include <cmath>

#include "base/core/hash_map.hpp"
#include "base/core/parallel.hpp"

namespace hodo::profile {
namespace {

using FrameValues = std::array<TextId, max_frame_keys>;

/// Gives frames with the same sort values the same dense number: their class.
class FrameClasses {
 public:
  FrameClasses(const Profile& profile, const SortKeys& keys) : profile_{profile} {
    std::copy_if(keys.begin(), keys.end(), std::back_inserter(keys_), [](const SortKey* key) { return key->of_frame; });
    by_instruction_ = std::any_of(keys_.begin(), keys_.end(), [](const SortKey* key) { return key->innermost; });
    numbers_.reserve(profile.catalog.frames.size());
    for (const auto& frame : profile.catalog.frames) of_frame_.push_back(number(frame, frame));
  }

  [[nodiscard]] std::uint32_t of(FrameId frame) const { return of_frame_[raw(frame)]; }
  /// A sample's function is the one that was compiled, but its line is that of the innermost inlined code.
  std::uint32_t of_sample(FrameId host, FrameId innermost) {
    return by_instruction_ && host != innermost ? number(profile_[host], profile_[innermost]) : of(host);
  }
  [[nodiscard]] const FrameValues& values(std::uint32_t number) const { return values_[number]; }
  [[nodiscard]] std::uint32_t with_values(const FrameValues& values) const { return numbers_.at(values); }
  [[nodiscard]] std::size_t size() const { return values_.size(); }

 private:
  std::uint32_t number(const Frame& host, const Frame& innermost) {
    FrameValues values{};
    for (std::size_t key = 0; key < keys_.size(); ++key) {
      values[key] = keys_[key]->of_frame(profile_, keys_[key]->innermost ? innermost : host);
    }
    const auto [found, added] = numbers_.try_emplace(values, static_cast<std::uint32_t>(values_.size()));
    if (added) values_.push_back(values);
    return found->second;
  }

  const Profile& profile_;
  SortKeys keys_;
  bool by_instruction_ = false;
  std::vector<std::uint32_t> of_frame_;
  std::vector<FrameValues> values_;
  HashMap<FrameValues, std::uint32_t> numbers_;
};

/// Finds the nodes that count towards each class, in one pass over a tree.
class ClassWalker {
 public:
  ClassWalker(const Profile& profile, const SortKeys& keys) : profile_{profile}, classes_{profile, keys} {
    const bool by_name =
        std::any_of(keys.begin(), keys.end(), [](auto* key) { return key->of_frame && key->names_function; });
    // A marker has a name, but neither a binary nor a line.
    for (const auto& frame : profile.catalog.frames)
      has_row_.push_back(frame.selected && (by_name || frame.kind != FrameKind::marker) ? 1 : 0);
  }

  [[nodiscard]] const FrameClasses& classes() const { return classes_; }

  /// Calls `on_self(class, node)` for each node's own weight, and `on_children(class, node, period)` so that a stack
  /// counts once for each class on it, however it recurses.
  template <class OnSelf, class OnChildren>
  void walk(const StackTree& stacks, OnSelf on_self, OnChildren on_children) {
    stacks.for_each_node([&](NodeId id, const StackTree::Node& node) {
      if (const auto number = classes_.of(node.frame); has_row_[raw(node.frame)] != 0 && !is_on_stack(number, id)) {
        counted_until_[number] = start_ + raw(node.end);
        on_children(number, id, node.total_period);
      }
      if (node.self.empty()) return;
      const auto host = stacks[stacks.host_of(profile_.catalog, id)].frame;
      if (!profile_[host].selected) return;
      const auto number = classes_.of_sample(host, node.frame);
      if (!is_on_stack(number, id)) on_children(number, id, node.self.period);
      on_self(number, id);
    });
    start_ += stacks.size();
  }

 private:
  bool is_on_stack(std::uint32_t number, NodeId node) {
    if (number >= counted_until_.size()) counted_until_.resize(classes_.size());
    return start_ + raw(node) < counted_until_[number];
  }

  const Profile& profile_;
  FrameClasses classes_;
  std::vector<std::uint8_t> has_row_;
  /// Positions run on from tree to tree, so that nothing need be cleared between groups.
  std::uint64_t start_ = 0;
  std::vector<std::uint64_t> counted_until_;
};

/// `row_of_class` is scratch space: it holds indexes of `rows`, plus one.
void add_rows(const Profile& profile, const Group& group, ClassWalker& walker, std::vector<std::size_t>& row_of_class,
              std::vector<Row>& rows) {
  const auto first = rows.size();
  const auto row_of = [&](std::uint32_t number) -> Row& {
    if (number >= row_of_class.size()) row_of_class.resize(walker.classes().size());
    if (row_of_class[number] <= first) {
      rows.push_back({.group = &group, .frame_values = walker.classes().values(number)});
      row_of_class[number] = rows.size();
    }
    return rows[row_of_class[number] - 1];
  };
  walker.walk(
      group.stacks,
      [&](std::uint32_t number, NodeId node) {
        auto& row = row_of(number);
        row.self += group.stacks[node].self;
        row.inlined = false;
      },
      [&](std::uint32_t number, NodeId node, std::uint64_t period) {
        auto& row = row_of(number);
        row.children_period += period;
        row.inlined &= profile[group.stacks[node].frame].kind == FrameKind::inlined;
      });
}

/// Rounded up, and at least 1.
std::uint64_t part_of(std::uint64_t period, double share) {
  const double part = std::ceil(static_cast<double>(period) * share);
  return std::max<std::uint64_t>(1, part < static_cast<double>(period) ? static_cast<std::uint64_t>(part) : period);
}

void add_call_trees(const Profile& profile, const Group& group, const std::vector<Row*>& rows,
                    const RowOptions& options, std::uint64_t least_row_period, ClassWalker& walker) {
  const auto& stacks = group.stacks;
  std::vector<std::vector<WeightedNode>> starts(rows.size());
  std::vector<std::vector<WeightedNode>*> starts_of_class(walker.classes().size());
  for (std::size_t index = 0; index < rows.size(); ++index) {
    starts_of_class[walker.classes().with_values(rows[index]->frame_values)] = &starts[index];
  }
  const auto collect = [&](std::uint32_t number, NodeId node, std::uint64_t period) {
    if (auto* wanted = starts_of_class[number]) wanted->push_back({node, period});
  };
  if (options.by_children) {
    walker.walk(stacks, [](std::uint32_t, NodeId) {}, collect);
  } else {
    const auto collect_self = [&](std::uint32_t number, NodeId node) {
      const bool from_host = options.trees->order == CallOrder::callee && !options.trees->from_inlined_code;
      collect(number, from_host ? stacks.host_of(profile.catalog, node) : node,
              options.trees->counts_samples ? stacks[node].self.samples : stacks[node].self.period);
    };
    walker.walk(stacks, collect_self, [](std::uint32_t, NodeId, std::uint64_t) {});
  }
  parallel_for(options.threads, rows.size(), [&](unsigned /*worker*/, std::size_t index) {
    Row* row = rows[index];
    auto& nodes = starts[index];
    const auto own_period = options.by_children ? row->children_period : row->self.period;
    const auto least_period = std::min(least_row_period, part_of(own_period, options.trees->least_share_of_row));
    if (options.trees->order == CallOrder::callee) {
      row->calls = callers_of(stacks, std::move(nodes), least_period);
    } else if (options.by_children) {
      row->calls = callees_of(stacks, std::move(nodes), least_period);
    } else {
      row->calls = paths_to(stacks, nodes, least_period);
    }
  });
}

}  // namespace

Rows::Rows(const Profile& profile, RowOptions options)
    : profile_{profile}, options_{std::move(options)}, events_(profile.events.size()) {
  std::size_t frame_keys = 0;
  std::size_t group_keys = 0;
  for (const auto* key : options_.keys) slots_.push_back(key->of_frame ? frame_keys++ : group_keys++);

  ClassWalker walker{profile, options_.keys};
  // Untouched room costs nothing, and growing would copy.
  std::vector<std::size_t> most_rows(events_.size());
  for (const auto& group : profile.groups)
    most_rows[group.event] += std::min(group.stacks.size(), profile.catalog.frames.size());
  for (std::size_t event = 0; event < events_.size(); ++event) events_[event].reserve(most_rows[event]);
  std::vector<std::size_t> row_of_class;
  for (const auto& group : profile.groups) {
    if (events_[group.event].empty()) row_of_class.clear();
    add_rows(profile, group, walker, row_of_class, events_[group.event]);
  }

  for (std::size_t event = 0; event < events_.size(); ++event) {
    sort(events_[event]);
    if (!options_.trees || !profile.events[event].has_stacks) continue;
    const auto least = part_of(profile.events[event].selected.period, options_.trees->least_share);
    HashMap<const Group*, std::vector<Row*>> wanted;
    for (std::size_t count = 0; auto& row : events_[event]) {
      if (period(row) < least) continue;
      wanted[row.group].push_back(&row);
      if (++count == options_.trees->most_trees) break;
    }
    for (const auto& [group, rows] : wanted) add_call_trees(profile, *group, rows, options_, least, walker);
  }
}

TextId Rows::value(const Row& row, std::size_t key) const {
  return options_.keys[key]->of_frame ? row.frame_values[slots_[key]] : row.group->values[slots_[key]];
}

// Groups are in order of name and so are functions' text ids, so ties need no look at any text.
void Rows::sort(std::vector<Row>& rows) const {
  std::sort(rows.begin(), rows.end(), [&](const Row& first, const Row& second) {
    if (period(first) != period(second)) return period(first) > period(second);
    return std::tie(second.children_period, first.group, first.frame_values) <
           std::tie(first.children_period, second.group, second.frame_values);
  });
  if (options_.keys.empty() || options_.keys[0]->name != "time") return;
  std::ranges::stable_sort(rows, {}, [&](const Row& row) {
    const std::string_view time = profile_[value(row, 0)];
    return std::pair{time.size(), time};
  });
}

}  // namespace hodo::profile
