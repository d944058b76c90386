#include "profile/simplify.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/core/arithmetic.hpp"
#include "base/text/display.hpp"
#include "profile/timeline.hpp"
#include "store/stack_tree_builder.hpp"

namespace hodo::profile {
namespace {

/// Coarser than this, a timeline shows too little to be worth its name.
constexpr std::uint32_t fewest_buckets = 64;

std::size_t count_nodes(const Profile& profile) {
  std::size_t count = 0;
  for (const auto& group : profile.groups) count += group.stacks.size();
  return count;
}

std::size_t count_cells(const Profile& profile) {
  std::size_t count = 0;
  for (const auto& group : profile.groups) {
    for (const auto& slice : group.slices) count += slice.cells.size();
  }
  return count;
}

FrameId add_frame(Profile& profile, const std::string& name, store::BinaryId binary, FrameKind kind) {
  profile.catalog.frames.push_back({.name = profile.catalog.texts.intern(name), .binary = binary, .kind = kind});
  return id_at<FrameId>(profile.catalog.frames.size() - 1);
}

void replace_stacks(Group& group, const store::StackTreeBuilder& builder, const std::vector<NodeId>& builder_ids) {
  auto [tree, ids] = builder.finish();
  group.stacks = std::move(tree);
  for (auto& slice : group.slices) {
    for (auto& cell : slice.cells) cell.node = ids[raw(builder_ids[raw(cell.node)])];
    compact(slice.cells);
  }
}

/// The frames in use, the heaviest first.
std::vector<FrameId> frames_by_share(const Profile& profile) {
  std::vector<double> shares(profile.catalog.frames.size());
  for (const auto& group : profile.groups) {
    const auto whole = static_cast<double>(profile.events[group.event].selected.period) + 1;
    group.stacks.for_each_node([&](NodeId, const auto& node) {
      shares[raw(node.frame)] += static_cast<double>(node.total_period + 1) / whole;
    });
  }
  std::vector<FrameId> frames;
  for (std::size_t index = 0; index < shares.size(); ++index) {
    if (shares[index] > 0) frames.push_back(id_at<FrameId>(index));
  }
  std::ranges::stable_sort(frames, [&](FrameId a, FrameId b) { return shares[raw(a)] > shares[raw(b)]; });
  return frames;
}

void join_by_binary(Profile& profile, std::span<const FrameId> frames) {
  if (frames.empty()) return;
  std::vector<FrameId> replacements(profile.catalog.frames.size());
  for (std::size_t index = 0; index < replacements.size(); ++index) replacements[index] = id_at<FrameId>(index);
  HashMap<std::pair<store::BinaryId, FrameKind>, FrameId> joined;
  for (const auto frame : frames) {
    const auto binary = profile[frame].binary;
    const auto kind = profile[frame].kind;
    const auto [found, added] = joined.try_emplace({binary, kind});
    const char* ending = kind == FrameKind::unresolved ? "+[rare offsets]" : "+[rare functions]";
    if (added) found->second = add_frame(profile, profile[profile[binary].name] + ending, binary, kind);
    replacements[raw(frame)] = found->second;
  }
  for (auto& group : profile.groups) {
    store::StackTreeBuilder builder;
    const auto ids = builder.add(group.stacks, replacements);
    replace_stacks(group, builder, ids);
  }
}

/// Takes the lightest unresolved addresses out of `frames`, and gives them.
std::vector<FrameId> take_light_addresses(const Profile& profile, std::vector<FrameId>& frames, std::size_t most_kept) {
  std::vector<FrameId> light;
  std::erase_if(frames, [&, seen = std::size_t{0}](FrameId frame) mutable {
    if (profile[frame].kind != FrameKind::unresolved || ++seen <= most_kept) return false;
    light.push_back(frame);
    return true;
  });
  return light;
}

/// Shortens the lightest of `frames` until their names fit. Returns how many it shortened, and those that still do not.
std::pair<std::size_t, std::span<const FrameId>> fit_names(Profile& profile, std::span<const FrameId> frames,
                                                           const Budget& budget) {
  constexpr std::size_t punctuation = 8;
  constexpr std::size_t longest_short_name = 120;
  if (budget.shorten == nullptr) return {};
  std::vector<std::string> short_names;
  short_names.reserve(frames.size());
  const auto cost = [&](std::size_t index) {
    const std::string& name = profile.name(frames[index]);
    return name.size() + punctuation + (short_names[index] == name ? 0 : short_names[index].size() + punctuation);
  };
  std::size_t bytes = 0;
  for (const FrameId frame : frames) {
    short_names.push_back(profile[frame].kind == FrameKind::unresolved ? profile.name(frame)
                                                                       : budget.shorten(profile.name(frame)));
    bytes += cost(short_names.size() - 1);
  }
  constexpr std::size_t bytes_of_an_entry = 3;
  const std::size_t room = budget.name_bytes + bytes_of_an_entry * (less_by(budget.nodes, count_nodes(profile)) +
                                                                    less_by(budget.cells, count_cells(profile)));
  std::size_t shortened = 0;
  for (std::size_t index = frames.size(); bytes > room && index-- > 0;) {
    bytes -= cost(index);
    short_names[index] = fit_width(short_names[index], longest_short_name);
    shortened += short_names[index] == profile.name(frames[index]) ? 0 : 1;
    profile.catalog.frames[raw(frames[index])].name = profile.catalog.texts.intern(short_names[index]);
    bytes += cost(index);
  }
  std::size_t kept = frames.size();
  while (bytes > room) bytes -= cost(--kept);
  return {shortened, frames.subspan(kept)};
}

/// A stack that leaves the nodes with at least `least_samples` keeps its path to there, then `gap` and its function.
void shorten_rare_stacks(const Profile& profile, Group& group, std::uint64_t least_samples, FrameId gap) {
  const auto& stacks = group.stacks;
  std::vector<std::uint64_t> samples(stacks.size());
  for (auto index = stacks.size(); index-- > 1;) {
    const auto& node = stacks[id_at<NodeId>(index)];
    samples[index] += node.self.samples;
    samples[raw(node.parent)] += samples[index];
  }

  store::StackTreeBuilder builder;
  std::vector<NodeId> last_common(stacks.size(), root_node);
  std::vector<NodeId> ids(stacks.size(), root_node);
  stacks.for_each_node([&](NodeId id, const StackTree::Node& node) {
    const bool is_common =
        samples[raw(id)] >= least_samples && node.frame != gap && last_common[raw(node.parent)] == node.parent;
    last_common[raw(id)] = is_common ? id : last_common[raw(node.parent)];
    auto& shortened = ids[raw(id)];
    if (is_common) shortened = builder.child(ids[raw(node.parent)], node.frame);
    if (node.self.empty()) return;
    if (!is_common) {
      const auto common = last_common[raw(id)];
      const auto host = stacks.host_of(profile.catalog, id);
      shortened = ids[raw(common)];
      if (host > common && stacks[host].parent != common) shortened = builder.child(shortened, gap);
      if (host > common) shortened = builder.child(shortened, stacks[host].frame);
    }
    builder.add(shortened, node.self);
  });
  replace_stacks(group, builder, ids);
}

void halve_time_resolution(Profile& profile) {
  profile.bucket_ns *= 2;
  profile.bucket_count = (profile.bucket_count + 1) / 2;
  for (auto& group : profile.groups) {
    for (auto& slice : group.slices) slice.bucket /= 2;
    compact(group.slices);
  }
}

double share_below(const Profile& profile, FrameId gap) {
  double most = 0;
  for (const auto& group : profile.groups) {
    std::uint64_t period = 0;
    group.stacks.for_each_node([&](NodeId, const auto& node) { period += node.frame == gap ? node.total_period : 0; });
    most = std::max(
        most, static_cast<double>(period) / (static_cast<double>(profile.events[group.event].selected.period) + 1));
  }
  return most;
}

}  // namespace

void simplify(Profile& profile, const Budget& budget) {
  const std::string remedy = "narrow the export with --time, --comms or --tid, or give --full-detail";
  std::vector<FrameId> frames = frames_by_share(profile);
  std::vector<FrameId> light = take_light_addresses(profile, frames, budget.unresolved_frames);
  const auto [shortened, surplus] = fit_names(profile, frames, budget);
  light.insert(light.end(), surplus.begin(), surplus.end());
  join_by_binary(profile, light);
  if (shortened > 0) {
    profile.ledger.add({"shortened-names",
                        "to keep this page small, the lightest {count:function} lack their full names",
                        remedy,
                        {.count = shortened}});
  }
  if (!light.empty()) {
    profile.ledger.add(
        {"joined-addresses",
         "to keep this page small, the {count} lightest {detail} are joined by binary",
         remedy,
         {.count = light.size(), .detail = surplus.empty() ? "unresolved addresses" : "functions and addresses"}});
  }
  while (count_cells(profile) > budget.cells && profile.bucket_count >= 2 * fewest_buckets)
    halve_time_resolution(profile);

  const auto fits = [&] { return count_nodes(profile) <= budget.nodes && count_cells(profile) <= budget.cells; };
  if (fits() || profile.catalog.binaries.empty()) return;
  const auto gap = add_frame(profile, "[rare callers]", store::BinaryId{0}, FrameKind::marker);
  std::uint64_t most_samples = 0;
  for (const auto& event : profile.events) most_samples = std::max(most_samples, event.selected.samples);
  // Past a thousandth of the samples, what would go is wide enough to see, and size must give way instead.
  std::uint64_t least_samples = 1;
  while (!fits() && least_samples * 4 <= std::max<std::uint64_t>(4, most_samples / 1000)) {
    least_samples *= 4;
    for (auto& group : profile.groups) shorten_rare_stacks(profile, group, least_samples, gap);
  }
  if (const double share = share_below(profile, gap); share > 0) {
    profile.ledger.add({"shortened-stacks",
                        "to keep this page small, callers on paths with under {count} samples are shown as [rare "
                        "callers] in {detail}% of stacks; self values are exact, and totals may be too low",
                        remedy,
                        {.count = least_samples, .detail = fmt::format("{:.1f}", 100 * share)}});
  }
}

}  // namespace hodo::profile
