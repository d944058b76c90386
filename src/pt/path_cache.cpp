#include "pt/path_cache.hpp"

#include <algorithm>
#include <map>
#include <memory_resource>
#include <tuple>

#include "pt/path_builder.hpp"

namespace hodo::pt {
namespace {

/// Its epoch is never the cache's.
constexpr KnownRegion no_region;
/// Ends every bucket's chain, so that a lookup needs no test for null.
constexpr Path end_of_chain{.region = &no_region};
constexpr Path into_missing_code{.region = &no_region, .ending = Ending::missing_code};

}  // namespace

struct PathCache::Storage {
  explicit Storage(bool return_compression) : builder{return_compression} {}

  PathBuilder builder;
  std::pmr::monotonic_buffer_resource paths{std::size_t{256} << 10U};
  std::pmr::monotonic_buffer_resource details{std::size_t{256} << 10U};
  std::map<std::tuple<std::uint64_t, Address, std::size_t, Mode>, RegionBlocks> regions;
  std::uint32_t path_count = 0;
  std::size_t memory_used = 0;
};

PathCache::PathCache(const Config& config, std::size_t memory_limit)
    : buckets_(std::size_t{1} << bucket_bits, &end_of_chain),
      return_compression_{config.return_compression},
      memory_limit_{memory_limit},
      storage_{std::make_unique<Storage>(return_compression_)} {}

PathCache::~PathCache() = default;

const Path& PathCache::find_or_build(Address start, Goal goal) {
  if (const Path* path = search(start, goal)) return *path;

  const auto code = code_->region_at(start);
  if (!code || !code->contains(start)) return into_missing_code;
  const auto [entry, is_new] = storage_->regions.try_emplace({code->id, code->start, code->bytes.size(), mode_}, *code,
                                                             mode_, storage_->details);
  RegionBlocks& region = entry->second;
  if (is_new) storage_->memory_used += sizeof *entry;
  if (region.epoch != epoch_) {
    region.epoch = epoch_;
    if (const Path* path = search(start, goal)) return *path;
  }

  const std::size_t blocks_before = region.memory_used();
  Path built = storage_->builder.build(start, goal, region, *code_, storage_->details);
  const Path*& head = buckets_[bucket(start ^ goal.address << 8U, goal.code())];
  built.id = storage_->path_count++;
  built.next_in_bucket = head;
  head = copy_to<Path>(storage_->paths, std::span{&built, 1}).data();

  ++paths_built_;
  storage_->memory_used += sizeof built + built.runs.size_bytes() + 2 * std::size_t{built.instructions} +
                           region.memory_used() - blocks_before;
  full_ = storage_->memory_used > memory_limit_;
  return *head;
}

const Path* PathCache::search(Address start, const Goal& goal) const {
  const Path* path = buckets_[bucket(start ^ goal.address << 8U, goal.code())];
  for (; path != &end_of_chain; path = path->next_in_bucket) {
    if (path->start == start && path->goal_code == goal.code() && path->goal_address == goal.address &&
        path->region->epoch == epoch_) {
      return path;
    }
  }
  return nullptr;
}

void PathCache::clear() {
  std::fill(buckets_.begin(), buckets_.end(), &end_of_chain);
  storage_.reset();
  storage_ = std::make_unique<Storage>(return_compression_);
  full_ = false;
  ++generation_;
}

}  // namespace hodo::pt
