// The kernel's ring buffers. DataRing and AuxRing work over plain memory, so that a test can play the kernel.
#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "kernel/event_fd.hpp"
#include "kernel/mapping.hpp"
#include "kernel/record_walk.hpp"

namespace hodo::kernel {

/// A stretch of a ring, in order: `second` is the part that wrapped round. Positions count bytes ever written.
struct RingBytes {
  std::span<const std::byte> first;
  std::span<const std::byte> second;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] std::size_t size() const noexcept { return first.size() + second.size(); }
  [[nodiscard]] bool empty() const noexcept { return first.empty(); }
  /// Copies `out.size()` bytes from `offset`; they must lie inside.
  void copy_to(std::span<std::byte> out, std::size_t offset = 0) const noexcept;
};

/// Positions `begin` to `end` of `area`, whose size is a power of two; at most its newest `area.size()` bytes.
[[nodiscard]] RingBytes ring_bytes(std::span<const std::byte> area, std::uint64_t begin, std::uint64_t end) noexcept;

/// The ring of records. One thread at a time may use it.
class DataRing {
 public:
  DataRing(perf_event_mmap_page& control, std::span<const std::byte> area) : control_{&control}, area_{area} {}

  /// The whole records that are waiting. They stay valid until consume().
  [[nodiscard]] RingBytes pending() const noexcept {
    // Acquire: the records are visible before the head that announces them.
    return ring_bytes(area_, control_->data_tail, __atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE));
  }

  /// Gives the space before position `end` back to the kernel.
  void consume(std::uint64_t end) noexcept {
    // Release: our reads are over before the kernel may write there again.
    __atomic_store_n(&control_->data_tail, end, __ATOMIC_RELEASE);
  }

  /// Visits the waiting records as `for_each_record` does, then consumes them. Returns the bytes skipped as malformed.
  template <class Visit>
  std::size_t drain(Visit&& visit) {
    const RingBytes bytes = pending();
    // A record that wraps round is joined in a copy, with those after it.
    joined_.resize(for_each_record(bytes.first, visit).size() + bytes.second.size());
    bytes.copy_to(joined_, bytes.size() - joined_.size());
    const std::size_t skipped = for_each_record(Bytes{joined_}, visit).size();
    consume(bytes.end);
    return skipped;
  }

  [[nodiscard]] std::size_t capacity() const noexcept { return area_.size(); }

 private:
  perf_event_mmap_page* control_;
  std::span<const std::byte> area_;
  std::vector<std::byte> joined_;
};

/// The AUX area, where hardware writes a trace.
class AuxRing {
 public:
  AuxRing(perf_event_mmap_page& control, std::span<const std::byte> area) : control_{&control}, area_{area} {}

  [[nodiscard]] std::uint64_t head() const noexcept { return __atomic_load_n(&control_->aux_head, __ATOMIC_ACQUIRE); }
  /// The trace that is waiting, when the area does not overwrite itself.
  [[nodiscard]] RingBytes pending() const noexcept { return ring_bytes(area_, control_->aux_tail, head()); }
  void consume(std::uint64_t end) noexcept { __atomic_store_n(&control_->aux_tail, end, __ATOMIC_RELEASE); }
  /// All of it, for snapshots of an area that overwrites itself; see ring_bytes().
  [[nodiscard]] std::span<const std::byte> area() const noexcept { return area_; }

 private:
  perf_event_mmap_page* control_;
  std::span<const std::byte> area_;
};

struct RingSize {
  std::size_t data_pages = 0;  ///< A power of two.
  std::size_t aux_pages = 0;   ///< A power of two, or 0 for no AUX area.
  bool aux_overwrites = false;
};

/// An event's rings, mapped.
class MappedRing {
 public:
  /// Throws an Error that names the locked-memory limits if they are what refuses it.
  [[nodiscard]] static MappedRing map(const EventFd& event, RingSize size);
  /// Nothing, with errno set, on failure: EPERM means that a smaller size may fit.
  [[nodiscard]] static std::optional<MappedRing> try_map(const EventFd& event, RingSize size) noexcept;
  /// Halves `data_pages`, down to `fewest_pages`, until the locked-memory limits allow the ring. Throws as map() does.
  [[nodiscard]] static MappedRing map_largest(const EventFd& event, std::size_t data_pages, std::size_t fewest_pages);

  [[nodiscard]] perf_event_mmap_page& control() const noexcept {
    return *static_cast<perf_event_mmap_page*>(data_mapping_.address());
  }
  [[nodiscard]] DataRing& data() noexcept { return data_; }
  [[nodiscard]] std::optional<AuxRing> aux() const noexcept;

 private:
  MappedRing(Mapping data_mapping, std::optional<Mapping> aux_mapping);

  Mapping data_mapping_;
  std::optional<Mapping> aux_mapping_;
  DataRing data_;
};

}  // namespace hodo::kernel
