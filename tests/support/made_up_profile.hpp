#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/text/text.hpp"
#include "profile/profile.hpp"
#include "profile/timeline.hpp"
#include "store/stack_tree_builder.hpp"

namespace hodo::test {

struct MadeUpStack {
  /// From the outermost, as "main;parse;~step": "~" marks an inlined function, and "0x" starts an unresolved address.
  std::string frames;
  std::uint64_t period = 1;
  std::uint64_t samples = 1;
  std::uint32_t thread = 0;
  std::uint32_t bucket = 0;
  std::size_t event = 0;
};

/// A profile with a timeline and no group keys, of events "event0", "event1" and so on in the binary "app".
inline profile::Profile made_up_profile(const std::vector<MadeUpStack>& stacks) {
  profile::Profile made{.source = "made-up.data", .bucket_ns = 1'000'000};
  const auto none = made.catalog.texts.intern("");
  made.catalog.binaries.push_back({made.catalog.texts.intern("app"), "/opt/app", "0123abcd"});
  std::map<std::string_view, store::FrameId> frames;
  for (const auto& stack : stacks) {
    for (const auto name : split(stack.frames, ";")) frames[name];
    while (made.events.size() <= stack.event) {
      made.events.push_back({.name = "event" + std::to_string(made.events.size()), .has_stacks = true});
    }
    while (made.threads.size() <= stack.thread) {
      made.threads.push_back({Pid{7}, id_at<Tid>(7 + made.threads.size()), made.catalog.texts.intern("worker")});
    }
    made.bucket_count = std::max(made.bucket_count, stack.bucket + 1);
  }
  for (auto& [name, id] : frames) {
    using enum store::FrameKind;
    const auto kind = name.starts_with('~') ? inlined : name.starts_with("0x") ? unresolved : function;
    id = id_at<store::FrameId>(made.catalog.frames.size());
    made.catalog.frames.push_back(
        {made.catalog.texts.intern(name.substr(kind == inlined)), {}, kind, none, none, none});
  }

  for (std::size_t index = 0; index < made.events.size(); ++index) {
    auto& event = made.events[index];
    auto& group = made.groups.emplace_back(profile::Group{.event = index});
    store::StackTreeBuilder builder;
    for (const auto& stack : stacks) {
      if (stack.event != index) continue;
      auto node = store::root_node;
      for (const auto name : split(stack.frames, ";")) node = builder.child(node, frames[name]);
      const Weight weight{stack.samples, stack.period};
      builder.add(node, weight);
      group.slices.push_back({stack.thread, stack.bucket, {{node, weight}}});
      event.unfiltered = event.selected += weight;
    }
    event.effective_samples = static_cast<double>(event.selected.samples);
    auto [tree, ids] = builder.finish();
    group.stacks = std::move(tree);
    for (auto& slice : group.slices) slice.cells[0].node = ids[raw(slice.cells[0].node)];
    profile::compact(group.slices);
  }
  return made;
}

}  // namespace hodo::test
