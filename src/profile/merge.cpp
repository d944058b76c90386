#include "profile/merge.hpp"

#include <algorithm>
#include <map>

#include "base/core/parallel.hpp"
#include "base/text/text.hpp"
#include "replay/scan/session.hpp"

namespace hodo::profile {
namespace {

FrameKind kind_of(const replay::Function& function) {
  using enum replay::Function::Kind;
  if (function.kind == symbol) return FrameKind::function;
  if (function.kind == inlined) return FrameKind::inlined;
  return function.kind == unresolved ? FrameKind::unresolved : FrameKind::marker;
}

/// Settles most comparisons without following a pointer: the start of the name, then more of it or else the offset
/// that it ends in.
using NameKey = std::pair<std::uint64_t, std::uint64_t>;

NameKey name_key(const Collector::RawFrame& frame) {
  const auto word_at = [&](std::size_t start, std::string_view name) {
    std::uint64_t word = 0;
    for (auto at = start; at < start + 8; ++at)
      word = word << 8 | (at < name.size() ? static_cast<std::uint8_t>(name[at]) : 0U);
    return word;
  };
  const auto& function = *frame.function;
  if (function.kind != replay::Function::Kind::unresolved)
    return {word_at(0, function.name), word_at(8, function.name)};
  return {word_at(0, function.module->name), raw(frame.offset)};
}

std::strong_ordering compare_frames(const Collector::RawFrame& a, const Collector::RawFrame& b) {
  if (a.function != b.function) {
    const auto identity = [](const replay::Function& f) {
      return std::tie(f.name, f.module->path, f.module->build_id, f.kind, f.module->id);
    };
    return identity(*a.function) <=> identity(*b.function);
  }
  return std::tie(a.position.line, a.offset, a.position.file) <=> std::tie(b.position.line, b.offset, b.position.file);
}

class Merger {
 public:
  Merger(const replay::Session& session, const Request& request, std::deque<Collector>& collectors, Profile& profile)
      : session_{session},
        request_{request},
        collectors_{collectors},
        profile_{profile},
        function_filter_{request.filter, session.recording()},
        no_text_{profile.texts.intern("")},
        frame_ids_(collectors.size()) {}

  void merge() {
    merge_frames();
    merge_time_span();
    merge_threads();
    const auto parts = name_groups();
    parallel_for(session_.workers(), parts.size(),
                 [&](unsigned, std::size_t index) { merge_group(parts[index], profile_.groups[index]); });
  }

 private:
  /// One worker's share of a group.
  struct Part {
    std::size_t worker = 0;
    Collector::RawGroup* group = nullptr;
  };

  void merge_frames() {
    struct Entry {
      NameKey key;
      const Collector::RawFrame* frame;
      FrameId* id;
    };
    std::vector<std::vector<Entry>> sorted(collectors_.size());
    const auto by_name = [](const Entry& a, const Entry& b) {
      return a.key != b.key ? a.key < b.key : compare_frames(*a.frame, *b.frame) < 0;
    };
    parallel_for(session_.workers(), collectors_.size(), [&](unsigned, std::size_t worker) {
      const auto& frames = collectors_[worker].frames();
      frame_ids_[worker].resize(frames.size());
      sorted[worker].reserve(frames.size() * (worker == 0 ? collectors_.size() + 1 : 1));
      for (std::size_t index = 0; index < frames.size(); ++index)
        sorted[worker].push_back({name_key(frames[index]), &frames[index], &frame_ids_[worker][index]});
      std::sort(sorted[worker].begin(), sorted[worker].end(), by_name);
    });
    std::vector<Entry> all = std::move(sorted.front());
    for (const auto& entries : std::span{sorted}.subspan(1)) {
      const auto middle = all.insert(all.end(), entries.begin(), entries.end());
      std::inplace_merge(all.begin(), middle, all.end(), by_name);
    }
    profile_.frames.reserve(all.size());
    for (std::size_t index = 0; index < all.size(); ++index) {
      // In order of name, each step to a frame, its function and its text would miss the cache.
      if (index + 24 < all.size()) {
        __builtin_prefetch(all[index + 24].frame);
        __builtin_prefetch(all[index + 16].frame->function);
        __builtin_prefetch(all[index + 8].frame->function->name.data());
      }
      if (index == 0 || by_name(all[index - 1], all[index])) add_frame(*all[index].frame);
      *all[index].id = id_at<FrameId>(profile_.frames.size() - 1);
    }
  }

  void add_frame(const Collector::RawFrame& collected) {
    const auto& function = *collected.function;
    auto& texts = profile_.texts;
    // Frames come in order of name, so an equal name can only be the last one.
    const bool repeats_name = !profile_.frames.empty() && profile_[profile_.frames.back().name] == function.name;
    Frame frame{repeats_name ? profile_.frames.back().name : texts.add(function.name),
                binary_id(*function.module),
                kind_of(function),
                no_text_,
                no_text_,
                no_text_};
    frame.offset = raw(collected.offset);
    frame.selected = function_filter_.accepts_function(function);
    if (const auto& [path, line] = collected.position; !path.empty()) {
      frame.path = texts.intern(path);
      frame.file_name = texts.intern(base_name(path));
      frame.file_line = texts.intern(profile_[frame.file_name] + ":" + std::to_string(line));
      frame.line = line;
    } else if (request_.detail >= Detail::lines) {
      frame.file_name = frame.file_line = texts.intern(function.module->name + ":?");
    }
    profile_.frames.push_back(frame);
  }

  BinaryId binary_id(const replay::Module& module) {
    const auto [found, added] = binary_ids_.try_emplace(module.id, id_at<BinaryId>(profile_.binaries.size()));
    if (added)
      profile_.binaries.push_back(
          {profile_.texts.intern(module.name), module.path, module.build_id.hex(), module.in_kernel()});
    return found->second;
  }

  void merge_time_span() {
    Timestamp last{0};
    for (const auto& collector : collectors_) {
      first_time_ = std::min(first_time_, collector.first_time());
      last = std::max(last, collector.last_time());
    }
    if (last < first_time_) return;
    profile_.duration_ns = last - first_time_;
    if (!request_.timeline) return;
    bucket_shift_ = TimelineBuilder::shift_for(first_time_, last);
    profile_.bucket_ns = profile_.duration_ns > 0 ? std::uint64_t{1} << bucket_shift_ : 0;
    profile_.bucket_count = bucket_of(last) + 1;
  }

  [[nodiscard]] std::uint32_t bucket_of(Timestamp time) const {
    return static_cast<std::uint32_t>((raw(time) >> bucket_shift_) - (raw(first_time_) >> bucket_shift_));
  }

  void merge_threads() {
    std::map<Tid, Collector::RawThread> threads;
    for (const auto& collector : collectors_) {
      for (const auto& [tid, thread] : collector.threads()) {
        if (auto& known = threads[tid]; thread.last_seen >= known.last_seen) known = thread;
      }
    }
    for (const auto& [tid, thread] : threads) {
      thread_indexes_[tid] = static_cast<std::uint32_t>(profile_.threads.size());
      profile_.threads.push_back({thread.pid, tid, profile_.texts.intern(thread.comm->name)});
    }
  }

  /// Makes the profile's groups, still empty, and returns the parts of each.
  std::vector<std::vector<Part>> name_groups() {
    std::map<std::pair<std::size_t, std::vector<std::string>>, std::vector<Part>> by_name;
    for (std::size_t worker = 0; worker < collectors_.size(); ++worker) {
      for (auto& group : collectors_[worker].groups()) {
        std::vector<std::string> values;
        values.reserve(profile_.group_keys.size());
        for (const auto* key : profile_.group_keys)
          values.push_back(key->describe(session_, group.key[values.size() + 1]));
        by_name[{group.key[0], std::move(values)}].push_back({worker, &group});
      }
    }
    std::vector<std::vector<Part>> parts;
    for (auto& [name, own_parts] : by_name) {
      auto& group = profile_.groups.emplace_back(Group{.event = name.first});
      for (const auto& value : name.second) group.values.push_back(profile_.texts.intern(value));
      parts.push_back(std::move(own_parts));
    }
    return parts;
  }

  void merge_group(const std::vector<Part>& parts, Group& group) const {
    std::vector<StackTreeBuilder::Part> trees;
    trees.reserve(parts.size());
    for (const auto& [worker, part] : parts) trees.push_back({&part->stacks, frame_ids_[worker]});
    group.stacks = StackTreeBuilder::join(trees);
    for (std::size_t index = 0; index < parts.size(); ++index) {
      Collector::RawGroup& part = *parts[index].group;
      part.timeline.for_each_bucket([&](Tid tid, Timestamp time, const std::vector<Slice::Cell>& cells) {
        auto& slice = group.slices.emplace_back(Slice{thread_indexes_.at(tid), bucket_of(time), cells});
        for (auto& cell : slice.cells) cell.node = trees[index].ids[raw(cell.node)];
      });
      part = {};
    }
    compact(group.slices);
  }

  const replay::Session& session_;
  const Request& request_;
  std::deque<Collector>& collectors_;
  Profile& profile_;
  const replay::Filter function_filter_;
  const TextId no_text_;
  std::vector<std::vector<FrameId>> frame_ids_;  ///< For each worker, the profile's id for each of its frames.
  absl::flat_hash_map<replay::ModuleId, BinaryId> binary_ids_;
  absl::flat_hash_map<Tid, std::uint32_t> thread_indexes_;
  Timestamp first_time_{UINT64_MAX};
  unsigned bucket_shift_ = 0;
};

}  // namespace

void merge_collectors(const replay::Session& session, const Request& request, std::deque<Collector>& collectors,
                      Profile& profile) {
  Merger{session, request, collectors, profile}.merge();
}

}  // namespace hodo::profile
