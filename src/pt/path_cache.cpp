#include "pt/path_cache.hpp"

#include <algorithm>
#include <map>
#include <memory_resource>
#include <tuple>
#include <utility>

#include "pt/path_builder.hpp"

namespace hodo::pt {
namespace {

/// Its epoch is never the cache's.
constexpr KnownRegion no_region;
/// Ends every bucket's chain, so that a lookup needs no test for null.
constinit const Path end_of_chain{.region = &no_region};
constinit const Path into_missing_code{.region = &no_region, .ending = Ending::missing_code};

/// Memory that is all freed at once. Its chunks are small enough for the allocator to use them again, where large ones
/// would go back to the kernel and have to be faulted in anew. Paths fill each chunk from one end, and their runs,
/// which a lookup does not read, from the other.
class PathMemory final : public std::pmr::memory_resource {
  using Chunk = std::array<std::byte, 64 << 10>;

  void* do_allocate(std::size_t size, std::size_t alignment) override {
    size = (size + 7) & ~std::size_t{7};
    if (high_ - low_ < size) {
      // Aligned here: glibc does not reuse what it has aligned.
      chunks_.push_back(std::make_unique_for_overwrite<Chunk>());
      low_ = -reinterpret_cast<std::uintptr_t>(chunks_.back().get()) % alignof(Path);
      high_ = sizeof(Chunk);
    }
    return chunks_.back()->data() + (alignment == alignof(Path) ? std::exchange(low_, low_ + size) : high_ -= size);
  }
  void do_deallocate(void* /*memory*/, std::size_t /*size*/, std::size_t /*alignment*/) override {}
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::vector<std::unique_ptr<Chunk>> chunks_;
  std::size_t low_ = 0;
  std::size_t high_ = 0;
};

}  // namespace

struct PathCache::Blocks {
  explicit Blocks(bool return_compression) : builder{return_compression} {}

  PathBuilder builder;
  PathMemory sizes;
  std::map<std::tuple<std::uint64_t, Address, std::size_t, Mode>, RegionBlocks> regions;
  std::size_t memory_used = 0;
};

PathCache::PathCache(const Config& config, std::size_t memory_limit)
    : return_compression_{config.return_compression}, memory_limit_{memory_limit} {
  clear();
}

PathCache::~PathCache() = default;

const Path& PathCache::find_or_build(Address start, Goal goal) {
  if (const Path* path = search(start, goal)) return *path;

  const auto code = code_->region_at(start);
  if (!code || !code->contains(start)) return into_missing_code;
  const auto [entry, is_new] =
      blocks_->regions.try_emplace({code->id, code->start, code->bytes.size(), mode_}, *code, mode_, blocks_->sizes);
  RegionBlocks& region = entry->second;
  if (is_new) blocks_->memory_used += sizeof *entry;
  if (region.epoch != epoch_) {
    region.epoch = epoch_;
    if (const Path* path = search(start, goal)) return *path;
  }

  const std::size_t blocks_before = region.memory_used();
  Path built = blocks_->builder.build(start, goal, region, *code_, *paths_);
  const Path*& head = buckets_[bucket(start ^ goal.address << 8U, goal.code())];
  built.next_in_bucket = head;
  head = copy_to<Path>(*paths_, std::span{&built, 1}).data();

  ++paths_built_;
  memory_used_ += sizeof built + built.runs.size_bytes() + built.instructions;
  blocks_->memory_used += region.memory_used() - blocks_before;
  full_ = std::max(memory_used_, blocks_->memory_used) > memory_limit_;
  return *head;
}

/// Moves the path to the front of its bucket, where those that are used once would otherwise bury it.
const Path* PathCache::search(Address start, const Goal& goal) {
  const Path*& head = buckets_[bucket(start ^ goal.address << 8U, goal.code())];
  for (const Path** link = &head; *link != &end_of_chain; link = &(*link)->next_in_bucket) {
    const Path* const path = *link;
    if (path->start == start && path->goal_code == goal.code() && path->goal_address == goal.address &&
        path->region->epoch == epoch_) {
      *link = path->next_in_bucket;
      path->next_in_bucket = std::exchange(head, path);
      return path;
    }
  }
  return nullptr;
}

void PathCache::clear() {
  buckets_.assign(std::size_t{1} << bucket_bits, &end_of_chain);
  paths_ = std::make_shared<PathMemory>();
  if (!blocks_ || blocks_->memory_used > memory_limit_) blocks_ = std::make_unique<Blocks>(return_compression_);
  memory_used_ = 0;
  full_ = false;
}

}  // namespace hodo::pt
