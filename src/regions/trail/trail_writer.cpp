#include "regions/trail/trail_writer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>

#include "base/core/clock.hpp"
#include "base/core/error.hpp"
#include "base/core/ids.hpp"
#include "regions/arena/layout.hpp"

namespace hodo::regions {
namespace {

/// Taking a sample keeps a thread from its code for longer than this, so a shorter stretch holds none.
constexpr std::uint64_t too_short_for_a_sample_ns = 150;
constexpr std::size_t steps_per_chunk = 4096;
constexpr int populate_for_writing = 23;  // MADV_POPULATE_WRITE, since Linux 5.14.

}  // namespace

TrailFile::TrailFile(std::string_view locator) : file_{SharedFile::find(locator, sizeof(TrailHeader))} {
  if (header().magic != trail_magic) {
    throw Error{"cannot tell 'hodo record' of regions", "it is of another version",
                "use one version of hodo and libhodo"};
  }
}

std::uint32_t TrailFile::allocate(std::size_t size) const noexcept {
  size = (size + 63) / 64 * 64;
  const std::uint64_t offset = std::atomic_ref{header().used}.fetch_add(size, std::memory_order_relaxed);
  const bool fits =
      offset >= sizeof(TrailHeader) && offset % 64 == 0 && offset < file_.size() && file_.admit(offset + size);
  return fits ? static_cast<std::uint32_t>(offset) : 0;
}

TrailThread* TrailFile::add_thread(std::size_t& capacity) const noexcept {
  // The rings get smaller as the threads get many.
  const std::uint32_t index = std::atomic_ref{header().thread_count}.fetch_add(1, std::memory_order_relaxed);
  capacity = index < 32 ? 1U << 20 : index < 256 ? 1U << 16 : steps_per_chunk;
  const std::size_t size = sizeof(TrailThread) + capacity * sizeof(std::uint64_t);
  const std::uint32_t offset = index < TrailHeader::max_threads ? allocate(size) : 0;
  if (offset == 0) {
    std::atomic_ref{header().lost_threads}.fetch_add(1, std::memory_order_relaxed);
    return nullptr;
  }
  auto* thread = new (file_.data() + offset) TrailThread{static_cast<std::uint64_t>(::gettid()), capacity, 0, 0};
  std::atomic_ref{header().threads[index]}.store(offset, std::memory_order_release);
  return thread;
}

std::uint16_t TrailFile::number_of(RegionId id) noexcept {
  if (id < RegionId::first_named) return 0;
  std::atomic_ref known{numbers_[raw(id)]};
  if (const std::uint16_t number = known.load(std::memory_order_acquire); number != 0) return number;
  const InsideLibrary inside;
  if (inside.is_reentry()) return unknown_trail_name;
  const std::string_view name = Names::of_process().text(id);
  std::uint32_t number = std::atomic_ref{header().name_count}.fetch_add(1, std::memory_order_relaxed) + 1;
  if (const std::uint32_t offset = number < unknown_trail_name ? allocate(name.size() + 1) : 0) {
    std::copy(name.begin(), name.end(), reinterpret_cast<char*>(file_.data() + offset));
    std::atomic_ref{header().names[number]}.store(offset, std::memory_order_release);
  } else {
    number = unknown_trail_name;
  }
  known.store(static_cast<std::uint16_t>(number), std::memory_order_release);
  return static_cast<std::uint16_t>(number);
}

std::unique_ptr<TrailWriter> TrailWriter::make(TrailFile& file) {
  std::size_t capacity = 0;
  TrailThread* thread = file.add_thread(capacity);
  return thread != nullptr ? std::make_unique<TrailWriter>(file, *thread, capacity) : nullptr;
}

TrailWriter::TrailWriter(TrailFile& file, TrailThread& thread, std::size_t capacity)
    : Gate{on_enter, on_leave},
      file_{file},
      thread_{thread},
      steps_{reinterpret_cast<std::uint64_t*>(&thread + 1)},
      capacity_{capacity},
      start_ns_{file.header().start_ns} {
  step(0);
}

void TrailWriter::inherit(const TrailWriter& parent) noexcept {
  open_ = parent.open_;
  depth_ = parent.depth_;
  step_to_innermost();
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
    return;
  }
  if (depth_ == open_.size()) {
    // Only the innermost matters. Most likely the middle of so deep a stack is regions that will never end.
    const auto kept = static_cast<std::ptrdiff_t>(open_.size() / 4);
    std::copy(open_.end() - kept, open_.end(), open_.begin() + kept);
    depth_ = open_.size() / 2;
  }
  open_[depth_++] = {id, 1};
  step_to_innermost();
}

bool TrailWriter::pop(RegionId id) noexcept {
  for (std::size_t index = depth_; index-- > 0;) {
    if (open_[index].id != id) continue;
    if (--open_[index].calls != 0) return true;
    std::copy(open_.data() + index + 1, open_.data() + depth_, open_.data() + index);
    if (--depth_ == index) step_to_innermost();
    return true;
  }
  return false;
}

void TrailWriter::step_to_innermost() noexcept { step(depth_ == 0 ? 0 : file_.number_of(open_[depth_ - 1].id)); }

void TrailWriter::step(std::uint16_t name) noexcept {
  const std::uint64_t now = monotonic_ns();
  const bool replaces_last = now - std::exchange(last_step_ns_, now) < too_short_for_a_sample_ns;
  if (!replaces_last && head_ < capacity_ && head_ % steps_per_chunk == 0) {
    // Otherwise our own page faults would be sampled as the program's.
    const InsideLibrary keeps_errno;
    const auto first = reinterpret_cast<std::uintptr_t>(steps_ + head_);
    ::madvise(reinterpret_cast<void*>(first / 4096 * 4096), first % 4096 + steps_per_chunk * sizeof *steps_,
              populate_for_writing);
  }
  if (!replaces_last) ++head_;
  publish(steps_[(head_ - 1) & (capacity_ - 1)], step_time(now - start_ns_) << step_name_bits | name);
  __atomic_store_n(&thread_.head, head_, __ATOMIC_RELEASE);
}

}  // namespace hodo::regions
