#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/core/bytes.hpp"
#include "regions/arena/layout.hpp"
#include "regions/arena/shared_file.hpp"

namespace hodo::regions {

/// The shared memory of one measurement (see layout.hpp), which any number of threads and processes add to. Whatever
/// another process writes there, this one stays within bounds: it works from its own checked copy of the plan.
class Arena {
 public:
  static constexpr std::uint64_t never = UINT64_MAX;

  // These throw an Error.
  [[nodiscard]] static Arena create(const RegionPlan& plan, std::size_t size = std::size_t{512} << 20);
  [[nodiscard]] static Arena receive(UniqueFd fd);
  [[nodiscard]] static Arena find(std::string_view locator);

  [[nodiscard]] const RegionPlan& plan() const { return *plan_; }
  [[nodiscard]] const Geometry& geometry() const { return geometry_; }
  [[nodiscard]] const SharedFile& file() const { return file_; }
  [[nodiscard]] ArenaHeader& header() const { return *reinterpret_cast<ArenaHeader*>(file_.data()); }
  /// All that has been allocated so far.
  [[nodiscard]] Bytes bytes() const;

  [[nodiscard]] std::uint64_t end_ns() const { return observe(header().end_ns); }
  /// Stops, resumes or prolongs measuring.
  void set_end_ns(std::uint64_t time) const;
  /// For how long it has been measuring.
  [[nodiscard]] std::uint64_t elapsed_ns() const;
  [[nodiscard]] bool is_running() const;

  /// An entry for the calling thread. Null when the memory is used up, as for add_region.
  [[nodiscard]] ThreadEntry* add_thread(std::uint32_t number) const noexcept;
  struct Region {
    RegionEntry* entry = nullptr;
    results::Buckets* buckets = nullptr;  ///< Null once memory runs short: totals matter more.
  };
  [[nodiscard]] Region add_region(const ThreadEntry& thread, std::string_view name) const noexcept;

 private:
  explicit Arena(SharedFile file);
  /// Zeroed memory that ends before `limit`, with its page faults already taken.
  [[nodiscard]] std::byte* allocate(std::size_t size, std::size_t limit) const noexcept;
  [[nodiscard]] std::uint64_t offset_of(const void* address) const noexcept;
  void link(std::uint64_t& head, std::uint64_t& next) const noexcept;

  SharedFile file_;
  std::unique_ptr<const RegionPlan> plan_;
  Geometry geometry_;
  std::uint64_t clock_offset_ns_;
};

/// Records the calling thread's present name.
void update_thread_name(ThreadEntry& thread) noexcept;

}  // namespace hodo::regions
