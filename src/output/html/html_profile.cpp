// Packs a profile as html/model.js reads it.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/core/hash_map.hpp"
#include "base/text/text.hpp"
#include "output/display_names.hpp"
#include "output/html/html.hpp"
#include "output/html/html_extras.hpp"
#include "output/html/html_page.hpp"
#include "output/html/packed.hpp"

namespace hodo::output {
namespace {

unsigned viewer_kind(const profile::Profile& profile, const store::Frame& frame) {
  enum : unsigned { user, kernel, inlined, marker };
  if (frame.kind == store::FrameKind::marker) return marker;
  if (frame.kind == store::FrameKind::inlined) return inlined;
  return profile[frame.binary].is_kernel ? kernel : user;
}

void write_frame_table(JsonWriter& json, const profile::Profile& profile, const std::vector<store::FrameId>& frames) {
  json.begin_array("modules");
  for (const auto& binary : profile.catalog.binaries) json.value(profile[binary.name]);
  json.end().begin_array("names");
  for (const auto frame : frames) json.value(profile.name(frame));
  json.end().begin_object("short_names");
  DisplayNames names{profile, false};
  TextBuffer packed;
  for (std::size_t index = 0; index < frames.size(); ++index) {
    const auto& frame = profile[frames[index]];
    if (const auto& name = names.of(frame); name != profile[frame.name]) json.field(std::to_string(index), name);
    append_packed(packed, raw(frame.binary) * 4 + viewer_kind(profile, frame));
  }
  json.end().field("frames", packed.view());
}

/// Each node's frame, and how far up from the node before it its parent is.
TextBuffer pack_nodes(const store::StackTree& stacks, const std::vector<std::size_t>& numbers) {
  TextBuffer packed;
  std::uint32_t previous_depth = 0;
  stacks.for_each_node([&](store::NodeId, const store::StackTree::Node& node) {
    const auto levels_up = std::exchange(previous_depth, node.depth) + 1 - node.depth;
    append_packed(packed, numbers[raw(node.frame)] * 2 + (levels_up > 0));
    if (levels_up > 0) append_packed(packed, levels_up);
  });
  return packed;
}

/// The period that most samples have, if one does (by majority vote); otherwise any.
std::uint64_t usual_period_of(const profile::Group& group) {
  std::uint64_t candidate = 0;
  std::size_t votes = 0;
  for (const auto& slice : group.slices) {
    for (const auto& [node, weight] : slice.cells) {
      if (weight.samples == 0) continue;
      if (votes == 0) candidate = weight.period / weight.samples;
      votes = weight.period == candidate * weight.samples ? votes + 1 : votes - (votes > 0);
    }
  }
  return candidate;
}

/// Each cell's distance from the one before; then its samples and its period, each only if it is not the usual.
TextBuffer pack_cells(const profile::Group& group, std::uint64_t usual_period) {
  TextBuffer packed;
  for (const auto& slice : group.slices) {
    for (const std::size_t number : {std::size_t{slice.thread}, std::size_t{slice.bucket}, slice.cells.size()})
      append_packed(packed, number);
    std::uint64_t previous = 0;
    for (const auto& [node, weight] : slice.cells) {
      const bool states_period = weight.period != weight.samples * usual_period;
      const bool states_samples = states_period || weight.samples != 1;
      append_packed(packed, (raw(node) - std::exchange(previous, raw(node))) * 2 + states_samples);
      if (states_samples) append_packed(packed, Uint128{weight.samples} * 2 + states_period);
      if (states_period) append_packed(packed, weight.period);
    }
  }
  return packed;
}

void write_event_data(JsonWriter& json, const profile::EventSummary& event, const profile::Group& group,
                      const std::vector<std::size_t>& numbers) {
  const auto usual_period = usual_period_of(group);
  std::size_t cell_count = 0;
  for (const auto& slice : group.slices) cell_count += slice.cells.size();
  json.begin_object().field("name", event.name).field("unit", event.counts_nanoseconds ? "ns" : "");
  json.field("samples", event.selected.samples).field("period", event.selected.period);
  json.field("unfiltered_period", event.unfiltered.period).field("effective_samples", event.effective_samples);
  json.field("node_count", group.stacks.size()).field("nodes", pack_nodes(group.stacks, numbers).view());
  json.field("usual_period", usual_period).field("cell_count", cell_count);
  json.field("cells", pack_cells(group, usual_period).view()).end();
}

}  // namespace

void write_profile_html(Output& out, const profile::Profile& profile, std::size_t event, const PageExtras& extras) {
  const FrameNumbers numbered{profile};
  const auto command_line = fmt::format("{}", fmt::join(profile.command_line, " "));
  write_html_page(out, base_name(profile.source), command_line, profile.ledger, [&](JsonWriter& json) {
    json.field("exit_status", profile.was_cut_short ? std::nullopt : profile.exit_status)
        .begin_object("profile")
        .field("filter", profile.filter);
    write_page_extras(json, profile, extras);
    HashMap<Tid, const store::ThreadTime*> lives;
    for (const store::ThreadTime& life : profile.thread_times) lives[life.tid] = &life;
    write_frame_table(json, profile, numbered.frames);
    json.begin_array("threads");
    for (const auto& thread : profile.threads) {
      json.begin_object().field("name", profile[thread.comm]).field("tid", raw(thread.tid));
      if (const store::ThreadTime* life = lives[thread.tid]) {
        const auto since_start = [&](Timestamp time) { return time - std::min(time, profile.timeline_start); };
        json.begin_array("life").value(since_start(life->start)).value(since_start(life->end)).end();
      }
      json.end();
    }
    json.end().field("bucket_count", profile.bucket_count).field("bucket_ns", profile.bucket_ns);
    const auto is_earlier = [&](const profile::Group& group) { return group.event < event; };
    json.field("first_event", std::count_if(profile.groups.begin(), profile.groups.end(), is_earlier));
    json.begin_array("events");
    for (const auto& group : profile.groups)
      write_event_data(json, profile.events[group.event], group, numbered.numbers);
    json.end().end();
  });
}

}  // namespace hodo::output
