#include "regions/arena/arena.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <cstring>

#include "base/core/arithmetic.hpp"
#include "base/core/clock.hpp"
#include "base/core/error.hpp"
#include "base/io/procfs.hpp"

namespace hodo::regions {
namespace {

/// Entries of different threads never share a cache line.
constexpr std::size_t whole_lines(std::size_t size) { return (size + 63) / 64 * 64; }
constexpr std::size_t first_entry_offset = whole_lines(sizeof(ArenaHeader));

std::unique_ptr<const RegionPlan> checked_plan(const SharedFile& file) {
  const auto& header = *reinterpret_cast<const ArenaHeader*>(file.data());
  auto plan = std::make_unique<const RegionPlan>(header.plan);
  if (header.magic != arena_magic || !is_valid(*plan)) {
    throw Error{"cannot use the memory shared for regions", "it is damaged, or of another version",
                "use one version of hodo and libhodo"};
  }
  return plan;
}

}  // namespace

Arena::Arena(SharedFile file)
    : file_{std::move(file)},
      plan_{checked_plan(file_)},
      geometry_{*plan_},
      clock_offset_ns_{clock_offset_ns(CLOCK_MONOTONIC)} {}

Arena Arena::create(const RegionPlan& plan, std::size_t size) {
  auto file = SharedFile::create("hodo-regions", size, first_entry_offset);
  auto& header = *reinterpret_cast<ArenaHeader*>(file.data());
  header.magic = arena_magic;
  header.used = first_entry_offset;
  header.start_ns = monotonic_ns();
  header.clock_offset_ns = clock_offset_ns(CLOCK_MONOTONIC);
  header.end_ns = never;
  header.plan = plan;
  return Arena{std::move(file)};
}

Arena Arena::receive(UniqueFd fd) { return Arena{SharedFile::receive(std::move(fd), first_entry_offset)}; }

Arena Arena::find(std::string_view locator) { return Arena{SharedFile::find(locator, first_entry_offset)}; }

Bytes Arena::bytes() const {
  const std::size_t used = std::clamp<std::size_t>(observe(header().used), first_entry_offset, file_.size());
  if (!file_.admit(used)) throw system_error("cannot read the memory shared for regions", errno);
  return {file_.data(), used};
}

void Arena::set_end_ns(std::uint64_t time) const {
  const std::uint64_t now = monotonic_ns();
  publish(header().start_ns, now - elapsed_ns());
  publish(header().end_ns, std::max(time, now));
}

std::uint64_t Arena::elapsed_ns() const {
  return less_by(std::min(monotonic_ns() - clock_offset_ns_ + observe(header().clock_offset_ns), end_ns()),
                 observe(header().start_ns));
}

bool Arena::is_running() const { return monotonic_ns() < end_ns(); }

std::byte* Arena::allocate(std::size_t size, std::size_t limit) const noexcept {
  size = whole_lines(size);
  std::atomic_ref used{header().used};
  std::uint64_t offset = used.load(std::memory_order_relaxed);
  do {
    if (offset < first_entry_offset || offset % 64 != 0 || offset > limit || size > limit - offset) return nullptr;
  } while (!used.compare_exchange_weak(offset, offset + size, std::memory_order_relaxed));
  if (!file_.admit(offset + size)) return nullptr;
  return static_cast<std::byte*>(std::memset(file_.data() + offset, 0, size));
}

std::uint64_t Arena::offset_of(const void* address) const noexcept {
  return static_cast<std::uint64_t>(static_cast<const std::byte*>(address) - file_.data());
}

/// `next` is the first word of its entry. Releasing makes the whole entry visible to a reader who finds it.
void Arena::link(std::uint64_t& head, std::uint64_t& next) const noexcept {
  std::atomic_ref newest{head};
  std::uint64_t previous = newest.load(std::memory_order_relaxed);
  do {
    next = previous;
  } while (!newest.compare_exchange_weak(previous, offset_of(&next), std::memory_order_acq_rel));
}

ThreadEntry* Arena::add_thread(std::uint32_t number) const noexcept {
  auto* thread = reinterpret_cast<ThreadEntry*>(allocate(sizeof(ThreadEntry), file_.size()));
  if (thread == nullptr) return nullptr;
  thread->pid = static_cast<std::uint64_t>(::getpid());
  thread->tid = static_cast<std::uint64_t>(::gettid());
  thread->number = number;
  update_thread_name(*thread);
  link(header().newest_thread, thread->next);
  return thread;
}

Arena::Region Arena::add_region(const ThreadEntry& thread, std::string_view name) const noexcept {
  auto* entry = reinterpret_cast<RegionEntry*>(allocate(geometry_.entry_size(name.size()), file_.size()));
  if (entry == nullptr) return {};
  auto* buckets = reinterpret_cast<results::Buckets*>(allocate(geometry_.buckets_size(), file_.size() / 4 * 3));
  entry->thread = offset_of(&thread);
  entry->name_size = name.size();
  entry->first_ns = elapsed_ns();
  entry->buckets = buckets != nullptr ? offset_of(buckets) : 0;
  std::copy(name.begin(), name.end(), reinterpret_cast<char*>(entry + 1));
  link(header().newest_region, entry->next);
  return {entry, buckets};
}

void update_thread_name(ThreadEntry& thread) noexcept {
  std::array<std::uint64_t, 2> name{};
  ::prctl(PR_GET_NAME, name.data());
  publish(thread.name[0], name[0]);
  publish(thread.name[1], name[1]);
}

}  // namespace hodo::regions
