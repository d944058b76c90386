#include "profile/simplify.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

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

/// Returns how many addresses were joined.
std::size_t join_light_addresses(Profile& profile, std::size_t most_kept) {
  std::vector<FrameId> replacements(profile.catalog.frames.size());
  std::vector<FrameId> addresses;
  for (std::size_t index = 0; index < replacements.size(); ++index) {
    replacements[index] = id_at<FrameId>(index);
    if (profile.catalog.frames[index].kind == FrameKind::unresolved) addresses.push_back(id_at<FrameId>(index));
  }
  if (addresses.size() <= most_kept) return 0;

  std::vector<double> shares(profile.catalog.frames.size());
  for (const auto& group : profile.groups) {
    const auto whole = static_cast<double>(profile.events[group.event].selected.period) + 1;
    group.stacks.for_each_node(
        [&](NodeId, const auto& node) { shares[raw(node.frame)] += static_cast<double>(node.total_period) / whole; });
  }
  std::stable_sort(addresses.begin(), addresses.end(),
                   [&](FrameId a, FrameId b) { return shares[raw(a)] > shares[raw(b)]; });
  absl::flat_hash_map<store::BinaryId, FrameId> joined;
  for (const auto frame : std::span{addresses}.subspan(most_kept)) {
    const auto binary = profile[frame].binary;
    const auto [found, added] = joined.try_emplace(binary);
    if (added)
      found->second =
          add_frame(profile, profile[profile[binary].name] + "+[rare offsets]", binary, FrameKind::unresolved);
    replacements[raw(frame)] = found->second;
  }

  for (auto& group : profile.groups) {
    store::StackTreeBuilder builder;
    const auto ids = builder.add(group.stacks, replacements);
    replace_stacks(group, builder, ids);
  }
  return addresses.size() - most_kept;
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
    if (node.self.samples == 0) return;
    if (!is_common) {
      const auto common = last_common[raw(id)];
      const auto host = profile.host_of(stacks, id);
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
  if (const auto joined = join_light_addresses(profile, budget.unresolved_frames); joined > 0) {
    profile.ledger.add({"joined-addresses",
                        "to keep this page small, the {count} lightest unresolved addresses are joined by binary",
                        remedy,
                        {.count = joined}});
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
