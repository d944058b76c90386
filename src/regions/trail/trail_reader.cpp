#include "regions/trail/trail_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "base/core/bytes.hpp"
#include "base/core/clock.hpp"
#include "base/text/display.hpp"
#include "regions/arena/layout.hpp"

namespace hodo::regions {
namespace {

constexpr std::size_t trail_file_size = std::size_t{1} << 30;
constexpr std::size_t most_unfinished_threads = 256;

/// The name number of the last step at or before `time`. Nothing if the ring began later.
std::optional<std::uint32_t> search_steps(const TrailThread& thread, std::uint64_t capacity, std::uint64_t time) {
  const auto* steps = reinterpret_cast<const std::uint64_t*>(&thread + 1);
  const auto step_at = [&](std::uint64_t index) { return observe(steps[index & (capacity - 1)]); };
  const std::uint64_t head = __atomic_load_n(&thread.head, __ATOMIC_ACQUIRE);
  // The oldest steps may be overwritten as we look.
  const std::uint64_t usable = capacity - capacity / 8;
  const std::uint64_t oldest = head > usable ? head - usable : 0;
  std::uint64_t low = oldest;
  for (std::uint64_t high = head; low < high;) {
    const std::uint64_t middle = low + (high - low) / 2;
    if (step_at(middle) >> step_name_bits <= time) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low == 0) return std::nullopt;
  const std::uint64_t step = step_at(low - 1);
  const bool is_overwritten = low == oldest || observe(thread.head) - oldest >= capacity;
  return is_overwritten ? unknown_trail_name : static_cast<std::uint32_t>(step & unknown_trail_name);
}

}  // namespace

TrailReader::TrailReader()
    : file_{SharedFile::create("hodo-region-trail", trail_file_size, sizeof(TrailHeader))}, start_ns_{monotonic_ns()} {
  auto& shared = *reinterpret_cast<TrailHeader*>(file_.data());
  shared.magic = trail_magic;
  shared.start_ns = start_ns_;
  shared.used = (sizeof shared + 63) / 64 * 64;
}

bool TrailReader::is_in_use() const { return observe(header().thread_count) != 0; }

void TrailReader::find_new_threads() {
  const auto count = std::min<std::uint32_t>(observe(header().thread_count), TrailHeader::max_threads);
  const bool has_new = threads_seen_ < count;
  while (threads_seen_ < count) unfinished_threads_.push_back(threads_seen_++);
  // A thread that was killed or refused while making its ring never finishes it.
  if (unfinished_threads_.size() > most_unfinished_threads && !has_new)
    unfinished_threads_.erase(unfinished_threads_.begin());
  std::erase_if(unfinished_threads_, [&](std::uint32_t index) {
    return add_ring(__atomic_load_n(&header().threads[index], __ATOMIC_ACQUIRE));
  });
}

bool TrailReader::add_ring(std::uint32_t offset) {
  if (offset == 0) return false;
  if (offset % 8 != 0 || !file_.admit(offset + sizeof(TrailThread))) return true;
  const auto* thread = reinterpret_cast<const TrailThread*>(file_.data() + offset);
  const std::uint64_t capacity = observe(thread->capacity);
  if (std::has_single_bit(capacity) && capacity < file_.size() &&
      file_.admit(offset + sizeof *thread + capacity * sizeof(std::uint64_t))) {
    rings_[Tid{static_cast<std::int32_t>(observe(thread->tid))}].push_back({thread, capacity});
  }
  return true;
}

std::uint32_t TrailReader::region_at(Tid thread, Timestamp time) {
  find_new_threads();
  const auto rings = rings_.find(thread);
  if (rings == rings_.end() || raw(time) < start_ns_) return 0;
  for (auto ring = rings->second.rbegin(); ring != rings->second.rend(); ++ring) {
    if (const auto number = search_steps(*ring->thread, ring->capacity, step_time(raw(time) - start_ns_))) {
      return region_of(*number);
    }
  }
  return 0;
}

std::uint32_t TrailReader::region_of(std::uint32_t number) {
  if (number == 0) return 0;
  if (number < region_of_number_.size() && region_of_number_[number] != 0) return region_of_number_[number];
  const std::size_t offset =
      number < unknown_trail_name ? __atomic_load_n(&header().names[number], __ATOMIC_ACQUIRE) : 0;
  const std::size_t end = std::min(offset + max_name_size, file_.size());
  if (offset == 0 || offset >= end || !file_.admit(end)) {
    ++unknown_samples_;
    return intern("[unknown]");
  }
  if (number >= region_of_number_.size()) region_of_number_.resize(number + 1);
  return region_of_number_[number] = intern(std::string{text_before_nul({file_.data() + offset, end - offset})});
}

std::uint32_t TrailReader::intern(const std::string& name) {
  const auto [entry, is_new] = region_of_name_.try_emplace(name, names_.size() + 1);
  if (is_new) names_.push_back(name);
  return entry->second;
}

Ledger TrailReader::ledger() const {
  Ledger ledger;
  if (unknown_samples_ != 0) {
    ledger.add(
        {"region-unknown",
         "the region of {count:sample} is unknown: their threads changed region faster than the recorder kept up",
         "mark larger regions, or leave a CPU free for the recorder",
         {.count = unknown_samples_}});
  }
  if (const std::uint64_t lost = observe(header().lost_threads); lost != 0) {
    ledger.add({"region-threads-lost",
                "the samples of {count:thread} are in no region: there was no room to follow them",
                "record a part of the run with fewer threads, or raise 'ulimit -v' and 'ulimit -f' if they are set",
                {.count = lost}});
  }
  return ledger;
}

}  // namespace hodo::regions
