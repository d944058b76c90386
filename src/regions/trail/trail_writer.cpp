#include "regions/trail/trail_writer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>

#include "base/core/bytes.hpp"
#include "base/core/clock.hpp"
#include "base/core/error.hpp"
#include "base/core/ids.hpp"
#include "base/io/procfs.hpp"
#include "kernel/system.hpp"
#include "regions/arena/layout.hpp"

namespace hodo::regions {
namespace {

/// Taking a sample keeps a thread from its code for longer than this, so a shorter stretch holds none.
constexpr std::uint64_t too_short_for_a_sample_ns = 150;
constexpr std::size_t most_populated_at_once = 32 << 10;
constexpr int populate_for_writing = 23;  // MADV_POPULATE_WRITE, since Linux 5.14.

}  // namespace

TrailFile::TrailFile(std::string_view locator) : file_{SharedFile::find(locator, sizeof(TrailHeader))} {
  if (header().magic != trail_magic) {
    throw Error{"cannot tell 'hodo record' of regions", "it is of another version",
                "use one version of hodo and libhodo"};
  }
}

std::uint32_t TrailFile::allocate(std::size_t size, std::size_t alignment) const noexcept {
  std::atomic_ref used{header().used};
  std::uint64_t before = used.load(std::memory_order_relaxed);
  std::uint64_t offset = 0;
  do {
    offset = (before + alignment - 1) / alignment * alignment;
    if (before < sizeof(TrailHeader) || before > file_.size() || offset + size > file_.size()) return 0;
  } while (!used.compare_exchange_weak(before, offset + size, std::memory_order_relaxed));
  return file_.admit(offset + size) ? static_cast<std::uint32_t>(offset) : 0;
}

std::uint32_t TrailFile::take_ring(std::size_t ring_class) const noexcept {
  RingQueue& free = header().free[ring_class];
  std::atomic_ref taken{free.taken};
  for (std::uint32_t next = taken.load(); next != std::atomic_ref{free.added}.load();) {
    const std::uint32_t offset = observe(free.offsets[next % RingQueue::size]);
    if (!taken.compare_exchange_weak(next, next + 1)) continue;
    const bool is_sound = offset >= sizeof(TrailHeader) && offset % kernel::page_size() == 0;
    return is_sound && file_.admit(offset + ring_size(ring_class)) ? offset : 0;
  }
  std::atomic_ref made{header().rings_made[ring_class]};
  const std::uint32_t most = ring_classes[ring_class].rings;
  return made.load() < most && made.fetch_add(1) < most ? allocate(ring_size(ring_class), kernel::page_size()) : 0;
}

void TrailFile::learn_namespaces() noexcept {
  if (knows_namespaces_) return;
  shares_thread_ids_ = own_pid_namespace() == header().pid_namespace;
  try {
    clock_offset_ns_ = clock_offset_ns(CLOCK_MONOTONIC);
    knows_namespaces_ = true;
  } catch (const std::bad_alloc&) {
    return;  // The next thread tries again.
  }
}

std::pair<TrailThread*, std::size_t> TrailFile::add_thread() noexcept {
  learn_namespaces();
  for (std::size_t ring_class = 0; ring_class < ring_classes.size(); ++ring_class) {
    const std::uint32_t offset = take_ring(ring_class);
    if (offset == 0) continue;
    const auto tid = static_cast<std::uint64_t>(shares_thread_ids_ ? ::gettid() : 0);
    auto* thread = new (file_.data() + offset) TrailThread{tid, ring_class, 0, 0};
    RingQueue& claimed = header().claimed;
    std::atomic_ref{claimed.offsets[std::atomic_ref{claimed.added}.fetch_add(1) % RingQueue::size]}.store(offset);
    if (tid == 0 && ::mprotect(thread, sizeof *thread, PROT_READ | PROT_EXEC) == 0 &&
        ::mprotect(thread, sizeof *thread, PROT_READ | PROT_WRITE) != 0) {
      break;
    }
    return {thread, ring_classes[ring_class].steps};
  }
  std::atomic_ref{header().lost_threads}.fetch_add(1, std::memory_order_relaxed);
  return {};
}

/// All the command's processes share one number for each name.
std::uint16_t TrailFile::find_or_add(std::string_view name) const noexcept {
  constexpr std::size_t most_probes = 1024;
  const std::size_t hash = std::hash<std::string_view>{}(name) % (unknown_trail_name - 1);
  std::uint32_t ours = 0;
  for (std::size_t probe = 0; probe < most_probes; ++probe) {
    const std::size_t number = 1 + (hash + probe) % (unknown_trail_name - 1);
    std::atomic_ref slot{header().names[number]};
    std::uint32_t offset = slot.load();
    if (offset == 0 && ours == 0 && (ours = allocate(name.size() + 1, 1)) != 0)
      std::ranges::copy(name, reinterpret_cast<char*>(file_.data() + ours));
    if (offset == 0 && ours == 0) break;
    if (offset == 0 && slot.compare_exchange_strong(offset, ours)) return static_cast<std::uint16_t>(number);
    if (file_.admit(offset + name.size() + 1) && text_before_nul({file_.data() + offset, name.size() + 1}) == name)
      return static_cast<std::uint16_t>(number);
  }
  return unknown_trail_name;
}

std::uint16_t TrailFile::number_of(RegionId id) noexcept {
  if (id < RegionId::first_named) return 0;
  std::atomic_ref known{numbers_[raw(id)]};
  if (const std::uint16_t number = known.load(std::memory_order_acquire); number != 0) return number;
  const InsideLibrary inside;
  if (inside.is_reentry()) return unknown_trail_name;
  const std::uint16_t number = find_or_add(Names::of_process().text(id));
  known.store(number, std::memory_order_release);
  return number;
}

std::unique_ptr<TrailWriter> TrailWriter::make(TrailFile& file) {
  const auto [thread, capacity] = file.add_thread();
  return thread != nullptr ? std::make_unique<TrailWriter>(file, *thread, capacity) : nullptr;
}

TrailWriter::TrailWriter(TrailFile& file, TrailThread& thread, std::size_t capacity)
    : Gate{on_enter, on_leave},
      file_{file},
      thread_{thread},
      steps_{reinterpret_cast<std::uint64_t*>(&thread + 1)},
      capacity_{capacity},
      start_ns_{file.start_ns()} {
  step(StepKind::is_in, 0);
}

void TrailWriter::inherit(const TrailWriter& parent) noexcept {
  open_ = parent.open_;
  depth_ = parent.depth_;
  step_to_innermost(StepKind::is_in);
}

std::uint32_t TrailWriter::on_enter(Gate* self, std::uint32_t* site, const char* name) noexcept {
  auto& writer = *static_cast<TrailWriter*>(self);
  RegionId id{observe(*site)};
  if (id == RegionId::none) {
    const InsideLibrary inside;
    if (!inside.is_reentry()) id = Names::of_process().of_site(site, name);
  }
  if (id != RegionId::none) writer.push(id);
  if (writer.next_ != nullptr) writer.next_->enter(writer.next_, site, name);
  return raw(id);
}

bool TrailWriter::on_leave(Gate* self, std::uint32_t id, std::uint64_t items) noexcept {
  auto& writer = *static_cast<TrailWriter*>(self);
  const bool counted = writer.next_ == nullptr || writer.next_->leave(writer.next_, id, items);
  return writer.pop(RegionId{id}) && counted;
}

void TrailWriter::push(RegionId id) noexcept {
  if (depth_ != 0 && open_[depth_ - 1].id == id) {
    ++open_[depth_ - 1].calls;
    return step_to_innermost(StepKind::entered);
  }
  if (depth_ == open_.size()) {
    // Only the innermost matters. Most likely the middle of so deep a stack is regions that will never end.
    const auto kept = static_cast<std::ptrdiff_t>(open_.size() / 4);
    std::copy(open_.end() - kept, open_.end(), open_.begin() + kept);
    depth_ = open_.size() / 2;
  }
  open_[depth_++] = {id, 1};
  step_to_innermost(StepKind::entered);
}

bool TrailWriter::pop(RegionId id) noexcept {
  for (std::size_t index = depth_; index-- > 0;) {
    if (open_[index].id != id) continue;
    const bool is_innermost = index + 1 == depth_;
    if (--open_[index].calls == 0) {
      std::copy(open_.data() + index + 1, open_.data() + depth_, open_.data() + index);
      --depth_;
    }
    if (!is_innermost) step(StepKind::left_outer, file_.number_of(id));
    step_to_innermost(is_innermost ? StepKind::left : StepKind::is_in);
    return true;
  }
  return false;
}

void TrailWriter::step_to_innermost(StepKind kind) noexcept {
  step(kind, depth_ == 0 ? 0 : file_.number_of(open_[depth_ - 1].id));
}

void TrailWriter::step(StepKind kind, std::uint16_t name) noexcept {
  const std::uint64_t now = monotonic_ns();
  const bool is_soon = now - std::exchange(last_step_ns_, now) < too_short_for_a_sample_ns;
  const bool retracts_call = is_soon && last_kind_ == StepKind::entered && kind == StepKind::left;
  const bool replaces_last = retracts_call || (is_soon && last_kind_ == StepKind::is_in);
  last_kind_ = retracts_call ? StepKind::is_in : kind;
  if (!replaces_last && head_ == populated_ && head_ < capacity_) {
    // Otherwise our own page faults would be sampled as the program's. Most threads need only the first page.
    const InsideLibrary keeps_errno;
    const std::size_t page = kernel::page_size();
    const std::size_t from = head_ == 0 ? 0 : sizeof thread_ + head_ * sizeof *steps_;
    const std::size_t until = std::min(from + std::clamp(from, page, std::max(page, most_populated_at_once)),
                                       sizeof thread_ + capacity_ * sizeof *steps_);
    ::madvise(reinterpret_cast<std::byte*>(&thread_) + from, until - from, populate_for_writing);
    populated_ = (until - sizeof thread_) / sizeof *steps_;
  }
  if (!replaces_last) ++head_;
  publish(steps_[(head_ - 1) & (capacity_ - 1)], Step::of(now - start_ns_, last_kind_, name).word);
  __atomic_store_n(&thread_.head, head_, __ATOMIC_RELEASE);
}

}  // namespace hodo::regions
