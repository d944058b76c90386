#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <vector>

#include "pt/code.hpp"
#include "pt/path.hpp"

namespace hodo::pt {

/// The decoded code of one worker thread, for traces of one Config.
class PathCache {
 public:
  static constexpr std::size_t default_memory_limit = std::size_t{32} << 20U;

  /// The limit holds for the paths, and again for the blocks that they are built from, which outlast them.
  explicit PathCache(const Config& config, std::size_t memory_limit = default_memory_limit);
  PathCache(const PathCache&) = delete;
  PathCache& operator=(const PathCache&) = delete;
  ~PathCache();

  /// Sets the address space and mode of the lookups that follow.
  void select(const CodeSource& code, Mode mode) {
    if (&code == code_ && mode == mode_) return;
    code_ = &code;
    mode_ = mode;
    ++epoch_;
  }

  [[nodiscard]] const Path& find(Address start, const Goal& goal) {
    const std::uint16_t code = goal.code();
    const Path* path = buckets_[bucket(start ^ goal.address << 8U, code)];
    if (path->start == start && path->goal_code == code && path->region->epoch == epoch_ &&
        (goal.kind < Goal::Kind::reach || path->goal_address == goal.address)) [[likely]] {
      return *path;
    }
    return find_or_build(start, goal);
  }

  /// Forgets its paths if they are over the limit. The decoder calls it before each batch.
  void trim() {
    if (full_) clear();
  }
  /// The paths that it has now, and those that it adds until it forgets, live as long as this. It changes none of
  /// what a Step reads, so other threads may use them.
  [[nodiscard]] const std::shared_ptr<std::pmr::memory_resource>& paths() const { return paths_; }
  [[nodiscard]] std::uint64_t paths_built() const { return paths_built_; }

 private:
  static constexpr unsigned bucket_bits = 17;
  struct Blocks;

  [[nodiscard]] static std::size_t bucket(Address key, std::uint16_t code) {
    return ((key ^ std::uint64_t{code} << 32U) * 0x9e3779b97f4a7c15ULL) >> (64U - bucket_bits);
  }
  [[nodiscard]] const Path& find_or_build(Address start, Goal goal);
  [[nodiscard]] const Path* search(Address start, const Goal& goal);
  void clear();

  std::vector<const Path*> buckets_;
  std::uint64_t epoch_ = 1;
  const CodeSource* code_ = nullptr;
  Mode mode_ = Mode::bits_64;
  bool full_ = false;
  bool return_compression_;
  std::size_t memory_limit_;
  std::size_t memory_used_ = 0;
  std::uint64_t paths_built_ = 0;
  std::shared_ptr<std::pmr::memory_resource> paths_;
  std::unique_ptr<Blocks> blocks_;
};

}  // namespace hodo::pt
