#include "analysis/cataloguer.hpp"

#include <algorithm>

#include "base/core/parallel.hpp"
#include "base/text/text.hpp"

namespace hodo::analysis {
namespace {

/// Settles most comparisons without following a pointer: the start of the name, then more of it or else the offset
/// that it ends in.
using NameKey = std::pair<std::uint64_t, std::uint64_t>;

NameKey name_key(const RawFrame& frame) {
  const auto word_at = [&](std::size_t start, std::string_view name) {
    std::uint64_t word = 0;
    for (auto at = start; at < start + 8; ++at)
      word = word << 8 | (at < name.size() ? static_cast<std::uint8_t>(name[at]) : 0U);
    return word;
  };
  const auto& function = *frame.function;
  if (function.kind != store::FrameKind::unresolved) return {word_at(0, function.name), word_at(8, function.name)};
  return {word_at(0, function.module->name), raw(frame.offset)};
}

std::strong_ordering compare_frames(const RawFrame& a, const RawFrame& b) {
  if (a.function != b.function) {
    const auto identity = [](const store::Function& f) {
      return std::tie(f.name, f.module->path, f.module->build_id, f.kind, f.module->id);
    };
    return identity(*a.function) <=> identity(*b.function);
  }
  return std::tie(a.position.line, a.offset, a.position.file) <=> std::tie(b.position.line, b.offset, b.position.file);
}

struct SortedFrame {
  NameKey key;
  const RawFrame* frame;
  store::FrameId* id;

  friend bool operator<(const SortedFrame& a, const SortedFrame& b) {
    return a.key != b.key ? a.key < b.key : compare_frames(*a.frame, *b.frame) < 0;
  }
};

std::vector<SortedFrame> sort_frames(std::span<const WorkerFrames* const> workers, CatalogIds& ids) {
  std::vector<std::vector<SortedFrame>> sorted(workers.size());
  parallel_for(static_cast<unsigned>(workers.size()), workers.size(), [&](unsigned, std::size_t worker) {
    const auto& frames = workers[worker]->all();
    ids.by_worker[worker].resize(frames.size());
    sorted[worker].reserve(frames.size() * (worker == 0 ? workers.size() + 1 : 1));
    for (std::size_t index = 0; index < frames.size(); ++index) {
      sorted[worker].push_back({name_key(frames[index]), &frames[index], &ids.by_worker[worker][index]});
    }
    std::sort(sorted[worker].begin(), sorted[worker].end());
  });
  std::vector<SortedFrame> all = std::move(sorted.front());
  for (const auto& entries : std::span{sorted}.subspan(1)) {
    const auto middle = all.insert(all.end(), entries.begin(), entries.end());
    std::inplace_merge(all.begin(), middle, all.end());
  }
  return all;
}

class FrameNamer {
 public:
  FrameNamer(const replay::Session& session, bool has_lines, store::Catalog& catalog)
      : session_{session}, has_lines_{has_lines}, catalog_{catalog} {}

  void add(const RawFrame& raw_frame) {
    const store::Function& function = *raw_frame.function;
    auto& texts = catalog_.texts;
    store::Frame frame{.name = catalog_.next_name(function.name),
                       .binary = binary_id(*function.module),
                       .kind = function.kind,
                       .offset = raw(raw_frame.offset),
                       .selected = session_.selects(function)};
    if (const auto& [path, line] = raw_frame.position; !path.empty()) {
      frame.path = texts.intern(path);
      frame.file_name = texts.intern(base_name(path));
      frame.file_line = texts.intern(catalog_[frame.file_name] + ":" + std::to_string(line));
      frame.line = line;
    } else if (has_lines_) {
      frame.file_name = frame.file_line = texts.intern(function.module->name + ":?");
    }
    catalog_.frames.push_back(frame);
  }

 private:
  store::BinaryId binary_id(const store::Module& module) {
    const auto [found, added] = binary_ids_.try_emplace(module.id, id_at<store::BinaryId>(catalog_.binaries.size()));
    if (added) {
      catalog_.binaries.push_back(
          {catalog_.texts.intern(module.name), module.path, module.build_id.hex(), module.in_kernel()});
    }
    return found->second;
  }

  const replay::Session& session_;
  bool has_lines_;
  store::Catalog& catalog_;
  HashMap<store::ModuleId, store::BinaryId> binary_ids_;
};

}  // namespace

CatalogIds make_catalog(const replay::Session& session, std::span<const WorkerFrames* const> workers,
                        store::Catalog& catalog) {
  CatalogIds ids{std::vector<std::vector<store::FrameId>>(workers.size())};
  const std::vector<SortedFrame> all = sort_frames(workers, ids);
  FrameNamer namer{session, workers.front()->has_lines(), catalog};
  catalog.frames.reserve(all.size());
  ids.origins.reserve(all.size());
  for (std::size_t index = 0; index < all.size(); ++index) {
    // In order of name, each step to a frame, its function and its text would miss the cache.
    if (index + 24 < all.size()) {
      __builtin_prefetch(all[index + 24].frame);
      __builtin_prefetch(all[index + 16].frame->function);
      __builtin_prefetch(all[index + 8].frame->function->name.data());
    }
    if (index == 0 || all[index - 1] < all[index]) {
      namer.add(*all[index].frame);
      ids.origins.push_back(all[index].frame);
    }
    *all[index].id = id_at<store::FrameId>(catalog.frames.size() - 1);
  }
  return ids;
}

}  // namespace hodo::analysis
