#include "regions/arena/snapshot.hpp"

#include <sched.h>

#include <algorithm>
#include <map>
#include <set>

namespace hodo::regions {
namespace {

template <class Entry>
void copy_words(const Entry& from, Entry& to) {
  const auto* source = reinterpret_cast<const std::uint64_t*>(&from);
  auto* target = reinterpret_cast<std::uint64_t*>(&to);
  for (std::size_t word = 0; word < sizeof(Entry) / sizeof *source; ++word) target[word] = observe(source[word]);
}

std::uint64_t acquire(const std::uint64_t& word) { return __atomic_load_n(&word, __ATOMIC_ACQUIRE); }

class SnapshotReader {
 public:
  SnapshotReader(Bytes arena, const Geometry& geometry) : arena_{arena}, geometry_{geometry}, unread_{arena.size()} {}

  SnapshotSummary read(const std::function<void(const RegionTotals&)>& visit) && {
    const auto& header = *reinterpret_cast<const ArenaHeader*>(arena_.data());
    // Regions first: each one's thread is then sure to be in the other list.
    std::uint64_t next_region = acquire(header.newest_region);
    read_threads(acquire(header.newest_thread));
    summary_.unmeasured_threads = observe(header.unmeasured_threads);
    RegionTotals region;
    while (next_region != 0 && read_region(next_region, region)) visit(region);
    return std::move(summary_);
  }

 private:
  /// Entries do not overlap, so all that is read must fit the arena. That ends a list that loops.
  template <class Entry>
  const Entry* take(std::uint64_t offset, std::size_t size) {
    if (offset < sizeof(ArenaHeader) || offset % 8 != 0 || size > unread_ ||
        slice(arena_, offset, size).size() != size) {
      summary_.damaged = true;
      return nullptr;
    }
    unread_ -= size;
    return reinterpret_cast<const Entry*>(arena_.data() + offset);
  }

  void read_threads(std::uint64_t offset) {
    while (offset != 0) {
      const auto* entry = take<ThreadEntry>(offset, sizeof(ThreadEntry));
      if (entry == nullptr || !thread_at_.emplace(offset, summary_.threads.size()).second) {
        summary_.damaged = true;
        return;
      }
      const std::array<std::uint64_t, 2> name{observe(entry->name[0]), observe(entry->name[1])};
      ThreadTotals& thread = summary_.threads.emplace_back(
          ThreadTotals{static_cast<int>(entry->pid), static_cast<int>(entry->tid), entry->number,
                       std::string{text_before_nul(bytes_of(name))}, observe(entry->empty_pair_ps),
                       observe(entry->empty_inside_ps), observe(entry->lost_calls), observe(entry->user_only) != 0,
                       observe(entry->slow_reads) != 0, static_cast<int>(observe(entry->socket_error))});
      for (std::size_t event = 0; event < max_events; ++event) thread.errors[event] = observe(entry->errors[event]);
      offset = observe(entry->next);
    }
  }

  bool read_region(std::uint64_t& offset, RegionTotals& region) {
    const auto* shared = take<RegionEntry>(offset, sizeof(RegionEntry));
    if (shared == nullptr) return false;
    RegionEntry entry{};
    copy_words(*shared, entry);
    const auto thread = thread_at_.find(entry.thread);
    if (entry.name_size > max_name_size || thread == thread_at_.end() || is_repeat(offset) ||
        !take<std::byte>(offset + sizeof entry, geometry_.entry_size(entry.name_size) - sizeof entry)) {
      summary_.damaged = true;
      return false;
    }
    region.thread = &summary_.threads[thread->second];
    region.name.assign(reinterpret_cast<const char*>(shared + 1), entry.name_size);
    region.first_ns = entry.first_ns;
    region.open = entry.open;
    region.unmatched_ends = entry.unmatched_ends;
    region.untimed_calls = entry.untimed_calls;
    for (std::size_t bank = 0; bank < geometry_.banks(); ++bank) {
      auto& turns = bank == 0 ? region.busy : region.idle;
      turns.resize(geometry_.turns());
      for (std::size_t turn = 0; turn < turns.size(); ++turn) {
        const std::byte* tally = arena_.data() + offset + geometry_.tally_offset(entry.name_size, bank, turn);
        read_tally(*reinterpret_cast<const Tally*>(tally), geometry_.columns(turn), turns[turn]);
      }
    }
    const auto* of_sockets =
        reinterpret_cast<const SocketTotal*>(arena_.data() + offset + geometry_.socket_offset(entry.name_size));
    region.of_sockets.resize(geometry_.socket_events());
    for (SocketTotal& total : region.of_sockets) copy_words(*of_sockets++, total);
    const auto* buckets =
        entry.buckets != 0 ? take<results::Buckets>(entry.buckets, geometry_.buckets_size()) : nullptr;
    region.buckets.resize(buckets != nullptr ? geometry_.buckets_size() / sizeof(results::Buckets) : 0);
    for (std::size_t column = 0; column < region.buckets.size(); ++column)
      copy_words(buckets[column], region.buckets[column]);
    offset = entry.next;
    return true;
  }

  bool is_repeat(std::uint64_t offset) { return !regions_seen_.insert(offset).second; }

  /// A writer that was killed or switched out half-way never finishes; the totals are then out by part of one call.
  void read_tally(const Tally& shared, std::size_t columns, TurnTotals& copy) {
    for (int attempt = 0;; ++attempt) {
      const std::uint64_t calls = acquire(shared.calls);
      copy_words(shared, copy.tally);
      for (std::size_t column = 0; column < columns; ++column)
        copy_words(shared.columns()[column], copy.columns[column]);
      std::atomic_thread_fence(std::memory_order_acquire);
      const std::uint64_t begun = observe(shared.calls_begun);
      copy.tally.calls = std::max(calls, begun);
      if (begun == calls || attempt == 200) return;
      if (attempt % 50 == 49 && yields_left_-- > 0) ::sched_yield();
    }
  }

  Bytes arena_;
  const Geometry& geometry_;
  std::size_t unread_;
  long yields_left_ = 64;
  std::map<std::uint64_t, std::size_t> thread_at_;
  std::set<std::uint64_t> regions_seen_;
  SnapshotSummary summary_;
};

}  // namespace

SnapshotSummary read_snapshot(Bytes arena, const Geometry& geometry,
                              const std::function<void(const RegionTotals&)>& visit) {
  return SnapshotReader{arena, geometry}.read(visit);
}

}  // namespace hodo::regions
