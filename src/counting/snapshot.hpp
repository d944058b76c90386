// The readings of all counters at one moment, or their change between two.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace hodo::counting {

/// One slot at one target.
struct Cell {
  std::uint64_t value = 0;
  std::uint64_t time_enabled_ns = 0;
  std::uint64_t time_running_ns = 0;
  bool open = false;

  Cell& operator+=(const Cell& other);
  /// Stops at 0.
  Cell& operator-=(const Cell& part);
};

/// A cell for each target and slot.
class Snapshot {
 public:
  Snapshot() = default;
  Snapshot(std::size_t targets, std::size_t slots) : slots_{slots}, cells_(targets * slots) {}

  [[nodiscard]] std::span<Cell> at(std::size_t target) { return std::span{cells_}.subspan(target * slots_, slots_); }
  [[nodiscard]] std::span<const Cell> at(std::size_t target) const {
    return std::span{cells_}.subspan(target * slots_, slots_);
  }
  void add_target(std::span<const Cell> cells) { cells_.insert(cells_.end(), cells.begin(), cells.end()); }
  /// What happened since `earlier`, an empty snapshot or one of the same shape.
  [[nodiscard]] Snapshot since(const Snapshot& earlier) const;
  Snapshot& operator+=(const Snapshot& other);
  /// Turns a sum of `count` snapshots into their mean.
  void divide(std::uint64_t count);

 private:
  std::size_t slots_ = 0;
  std::vector<Cell> cells_;
};

}  // namespace hodo::counting
