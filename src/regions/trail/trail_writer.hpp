#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

#include "regions/arena/shared_file.hpp"
#include "regions/markers/gate.hpp"
#include "regions/markers/names.hpp"
#include "regions/trail/trail.hpp"

namespace hodo::regions {

/// A measured process's end of the trail (see trail.hpp).
class TrailFile {
 public:
  /// Throws an Error.
  explicit TrailFile(std::string_view locator);

  [[nodiscard]] TrailHeader& header() const { return *reinterpret_cast<TrailHeader*>(file_.data()); }
  /// A ring for the calling thread, and its capacity; or null.
  [[nodiscard]] std::pair<TrailThread*, std::size_t> add_thread() noexcept;
  /// The header's, on this process's clock. Valid after `add_thread`.
  [[nodiscard]] std::uint64_t start_ns() const {
    return header().start_ns + clock_offset_ns_.load(std::memory_order_relaxed);
  }
  /// A child may be in other namespaces than its parent.
  void note_fork() noexcept { knows_namespaces_ = false; }
  /// The number under which the recorder knows the region.
  [[nodiscard]] std::uint16_t number_of(RegionId id) noexcept;

 private:
  // These give offsets, and 0 for failure.
  [[nodiscard]] std::uint32_t allocate(std::size_t size, std::size_t alignment) const noexcept;
  [[nodiscard]] std::uint32_t take_ring(std::size_t ring_class) const noexcept;
  [[nodiscard]] std::uint16_t find_or_add(std::string_view name) const noexcept;
  void learn_namespaces() noexcept;

  SharedFile file_;
  std::atomic<bool> knows_namespaces_ = false;
  std::atomic<bool> shares_thread_ids_ = false;
  std::atomic<std::uint64_t> clock_offset_ns_ = 0;
  std::array<std::uint16_t, Names::limit + static_cast<std::size_t>(RegionId::first_named)> numbers_{};
};

/// The markers of a thread that is being recorded. If it is also being counted, they pass each call on.
class TrailWriter : public Gate {
 public:
  /// Null if there is no room.
  [[nodiscard]] static std::unique_ptr<TrailWriter> make(TrailFile& file);
  TrailWriter(TrailFile& file, TrailThread& thread, std::size_t capacity);
  TrailWriter(const TrailWriter&) = delete;
  TrailWriter& operator=(const TrailWriter&) = delete;

  void pass_on_to(Gate* next) { next_ = next; }
  /// In the child of a fork(), takes over the regions that `parent` had open.
  void inherit(const TrailWriter& parent) noexcept;
  void pause() noexcept { push(RegionId::pause); }
  void resume() noexcept { pop(RegionId::pause); }
  /// The thread is in no region from now on, and its id may be given to another.
  void finish() noexcept { step(StepKind::is_in, 0); }

 private:
  /// Calls of one region, each directly inside the last.
  struct Run {
    RegionId id;
    std::uint32_t calls;
  };

  static std::uint32_t on_enter(Gate* self, std::uint32_t* site, const char* name) noexcept;
  static bool on_leave(Gate* self, std::uint32_t id, std::uint64_t items) noexcept;
  void push(RegionId id) noexcept;
  bool pop(RegionId id) noexcept;
  void step_to_innermost(StepKind kind) noexcept;
  void step(StepKind kind, std::uint16_t name) noexcept;

  TrailFile& file_;
  TrailThread& thread_;
  std::uint64_t* steps_;
  std::size_t capacity_;
  std::uint64_t start_ns_;
  std::uint64_t head_ = 0;
  std::uint64_t populated_ = 0;  ///< The steps whose pages exist.
  std::uint64_t last_step_ns_ = 0;
  StepKind last_kind_ = StepKind::left;
  Gate* next_ = nullptr;
  std::size_t depth_ = 0;
  std::array<Run, 1024> open_{};
};

}  // namespace hodo::regions
