#include "regions/trail/trail_reader.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <csignal>
#include <optional>

#include "base/core/arithmetic.hpp"
#include "base/core/bytes.hpp"
#include "base/core/clock.hpp"
#include "base/io/procfs.hpp"
#include "base/text/display.hpp"
#include "kernel/system.hpp"
#include "regions/arena/layout.hpp"

namespace hodo::regions {
namespace {

constexpr std::size_t trail_file_size = std::size_t{1} << 30;
constexpr std::size_t most_unfinished_threads = 256;

/// The name number of the last step at or before `time`. Nothing if the ring began later.
std::optional<std::uint32_t> search_steps(const TrailThread& thread, std::uint64_t capacity, std::uint64_t time) {
  const auto* steps = reinterpret_cast<const std::uint64_t*>(&thread + 1);
  const auto step_at = [&](std::uint64_t index) { return Step{observe(steps[index & (capacity - 1)])}; };
  const std::uint64_t head = __atomic_load_n(&thread.head, __ATOMIC_ACQUIRE);
  // The oldest steps may be overwritten as we look.
  const std::uint64_t usable = capacity - capacity / 8;
  const std::uint64_t oldest = head > usable ? head - usable : 0;
  std::uint64_t low = oldest;
  for (std::uint64_t high = head; low < high;) {
    const std::uint64_t middle = low + (high - low) / 2;
    if (step_at(middle).ns_since_start() <= time) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low == 0) return std::nullopt;
  const Step step = step_at(low - 1);
  const bool is_overwritten = low == oldest || observe(thread.head) - oldest >= capacity;
  return is_overwritten ? unknown_trail_name : step.name();
}

}  // namespace

TrailReader::TrailReader()
    : file_{SharedFile::create(trail_label, trail_file_size, sizeof(TrailHeader))},
      clock_offset_ns_{clock_offset_ns(CLOCK_MONOTONIC)},
      start_ns_{monotonic_ns() - clock_offset_ns_} {
  header().magic = trail_magic;
  header().start_ns = start_ns_;
  header().pid_namespace = own_pid_namespace();
  header().used = sizeof(TrailHeader);
}

bool TrailReader::is_in_use() const { return observe(header().claimed.added) != 0; }

const TrailThread& TrailReader::thread_of(Ring ring) const {
  return *reinterpret_cast<const TrailThread*>(file_.data() + ring.offset);
}

void TrailReader::find_new_threads() {
  RingQueue& claimed = header().claimed;
  const std::uint32_t count = std::min(observe(claimed.added) - threads_seen_, RingQueue::size);
  // A thread that was killed while claiming its ring never finishes.
  if (unfinished_threads_.size() > most_unfinished_threads)
    unfinished_threads_.erase(unfinished_threads_.begin(), unfinished_threads_.end() - most_unfinished_threads);
  for (std::uint32_t added = 0; added < count; ++added)
    unfinished_threads_.push_back(threads_seen_++ % RingQueue::size);
  std::erase_if(unfinished_threads_,
                [&](std::uint32_t index) { return add_ring(std::atomic_ref{claimed.offsets[index]}.exchange(0)); });
}

bool TrailReader::add_ring(std::uint32_t offset) {
  if (offset == 0) return false;
  if (offset < sizeof(TrailHeader) || offset % kernel::page_size() != 0 || !admit(offset + sizeof(TrailThread)))
    return true;
  const TrailThread& thread = thread_of({offset});
  const Ring ring{offset, observe(thread.ring_class)};
  if (ring.ring_class >= ring_classes.size() || !admit(offset + ring_size(ring.ring_class))) return true;
  if (const auto tid = static_cast<std::int32_t>(observe(thread.tid)); tid > 0) {
    threads_[Tid{tid}].rings.push_back(ring);
  } else {
    unidentified_[offset] = ring;
  }
  return true;
}

bool TrailReader::admit(std::size_t end) {
  if (end > admitted_ && file_.admit(end)) admitted_ = end;
  return end <= admitted_;
}

void TrailReader::identify(Tid thread, FileOffset offset) {
  find_new_threads();
  if (const auto ring = unidentified_.extract(raw(offset))) threads_[thread].rings.push_back(ring.mapped());
}

void TrailReader::offer(Ring ring) {
  const std::size_t page = kernel::page_size();
  if (sizeof(TrailThread) + observe(thread_of(ring).head) * sizeof(std::uint64_t) >= page)
    ::madvise(file_.data() + ring.offset + page, less_by(ring_size(ring.ring_class), page) / page * page, MADV_REMOVE);
  RingQueue& free = header().free[ring.ring_class];
  const std::uint32_t added = observe(free.added);
  publish(free.offsets[added % RingQueue::size], ring.offset);
  std::atomic_ref{free.added}.store(added + 1);
}

void TrailReader::recycle_rings() {
  constexpr std::uint64_t longest_unchecked = 32;
  find_new_threads();
  for (auto entry = threads_.begin(); entry != threads_.end();) {
    auto& [rings, ended_rings, pairer, age] = entry->second;
    for (const Ring ring : std::span{rings}.first(ended_rings)) offer(ring);
    rings.erase(rings.begin(), rings.begin() + static_cast<std::ptrdiff_t>(ended_rings));
    if (rings.empty()) {
      entry = threads_.erase(entry);
      continue;
    }
    // A thread that has lived long is looked at seldom.
    const bool is_due = std::has_single_bit(++age) || age % longest_unchecked == 0;
    const bool has_ended = is_due && ::kill(raw(entry->first), 0) != 0 && errno == ESRCH;
    ended_rings = rings.size() - (has_ended ? 0 : 1);
    ++entry;
  }
}

std::uint32_t TrailReader::region_at(Tid thread, Timestamp time) {
  find_new_threads();
  const auto known = threads_.find(thread);
  if (known == threads_.end() || raw(time) < start_ns_) return 0;
  for (auto ring = known->second.rings.rbegin(); ring != known->second.rings.rend(); ++ring) {
    const std::uint64_t capacity = ring_classes[ring->ring_class].steps;
    if (const auto number = search_steps(thread_of(*ring), capacity, raw(time) - start_ns_)) return region_of(*number);
  }
  return 0;
}

void TrailReader::take_calls(const CallTaker& taker, bool at_end) {
  find_new_threads();
  Tid tid{};
  const StepPairer::Take take = [&](const TrailCall& call) {
    taker.take(tid, call.name == unknown_trail_name ? intern("[unknown]") : region_of(call.name), call);
  };
  for (auto& [id, thread] : threads_) {
    tid = id;
    for (Ring& ring : thread.rings) pair_steps(ring, thread.pairer, taker, take);
    if (at_end || thread.ended_rings == thread.rings.size())
      thread.pairer.cut_all(taker.clock(Timestamp{monotonic_ns() - clock_offset_ns_}), take);
  }
}

void TrailReader::pair_steps(Ring& ring, StepPairer& pairer, const CallTaker& taker, const StepPairer::Take& take) {
  const TrailThread& thread = thread_of(ring);
  const std::uint64_t capacity = ring_classes[ring.ring_class].steps;
  const std::uint64_t head = __atomic_load_n(&thread.head, __ATOMIC_ACQUIRE);
  if (head <= ring.taken) return;
  // The last one that was taken is read again, as it may have been replaced.
  const std::uint64_t first = std::max(less_by(ring.taken, 1), less_by(head, capacity));
  const auto* words = reinterpret_cast<const std::uint64_t*>(&thread + 1);
  steps_.clear();
  for (std::uint64_t index = first; index < head; ++index)
    steps_.push_back({__atomic_load_n(&words[index & (capacity - 1)], __ATOMIC_ACQUIRE)});
  // The thread has gone on meanwhile, and may be writing the step after its head.
  const std::uint64_t whole = std::clamp(less_by(observe(thread.head), capacity - 1), first, head - 1);
  auto steps = std::span{steps_}.subspan(whole - first);
  const auto time_of = [&](Step step) { return taker.clock(Timestamp{start_ns_ + step.ns_since_start()}); };
  if (whole > ring.taken) {
    lost_steps_ += whole - ring.taken;
    pairer.add(Step::of(0, StepKind::is_in, unknown_trail_name), std::max(pairer.last_time(), time_of({})), take);
    pairer.cut_all(time_of(steps.front()), take);
  } else if (ring.taken == 0) {
    pairer.cut_all(time_of(steps.front()), take);  // Those of the program before an exec.
  } else if (whole < ring.taken && steps.front().word == pairer.last().word) {
    steps = steps.subspan(1);
  } else if (whole < ring.taken) {
    pairer.retract();
  }
  for (const Step step : steps) pairer.add(step, time_of(step), take);
  ring.taken = head;
}

std::uint32_t TrailReader::region_of(std::uint32_t number) {
  if (number == 0) return 0;
  if (number < region_of_number_.size() && region_of_number_[number] != 0) return region_of_number_[number];
  const std::size_t offset =
      number < unknown_trail_name ? __atomic_load_n(&header().names[number], __ATOMIC_ACQUIRE) : 0;
  const std::size_t end = std::min(offset + max_name_size, file_.size());
  if (offset == 0 || offset >= end || !admit(end)) {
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

Ledger TrailReader::ledger(bool wants_all_calls) const {
  Ledger ledger;
  if (unknown_samples_ != 0) {
    ledger.add(
        {"region-unknown",
         "the region of {count:sample} is unknown: their threads changed region faster than the recorder kept up",
         "mark larger regions, or leave a CPU free for the recorder",
         {.count = unknown_samples_}});
  }
  if (lost_steps_ != 0 && wants_all_calls) {
    ledger.add(
        {"region-unknown",
         "the calls of regions lack {count:marker}: their threads passed markers faster than the recorder kept up",
         "mark larger regions, or leave a CPU free for the recorder",
         {.subject = "calls", .count = lost_steps_}});
  }
  if (const std::uint64_t lost = observe(header().lost_threads) + unidentified_.size(); lost != 0) {
    ledger.add({"region-threads-lost",
                "the samples of {count:thread} are in no region: there was no room to follow them, or they are in "
                "another PID namespace and could not say who they are",
                "raise 'ulimit -v' and 'ulimit -f' if they are set, or run hodo inside that namespace",
                {.count = lost}});
  }
  return ledger;
}

}  // namespace hodo::regions
