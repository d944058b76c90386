#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "regions/arena/layout.hpp"
#include "regions/markers/counter_reader.hpp"
#include "regions/markers/gate.hpp"

namespace hodo::regions {

/// Where one thread keeps one region's totals.
struct Slot {
  struct Bank {
    Tally* tally = nullptr;
    results::Buckets* buckets = nullptr;
  };

  RegionEntry* entry = nullptr;  ///< Null until the thread first enters the region.
  Bank busy, idle;               ///< For the present turn. They are the same unless idle calls are split.
  results::Buckets* all_buckets = nullptr;
  std::uint32_t name_size = 0;
  std::uint32_t open_calls = 0;  ///< Scratch for OpenCalls::make_room.
  bool end_excused = false;
};

/// One open call. An unused one is all zeros but for `id` and `start`, so that entering writes nothing else.
struct OpenCall {
  RegionId id;
  bool has_children;
  bool is_unusual;  ///< Some field after `children` is in use.
  Values start;
  Values children;  ///< The sum of the calls that began and ended directly in this one.

  Values repeated;           ///< The part of this call that inner calls of the same region have already charged.
  Gaps gaps;                 ///< They pass to the enclosing call at the end.
  std::uint64_t earlier_ns;  ///< Spent in earlier turns.
  std::uint64_t folded;      ///< Inner calls of the same region that were taken off the stack.
  bool spans_turns;
};

/// A thread's open calls, above one that never closes. Room is made for a few at a time.
class OpenCalls {
 public:
  static constexpr std::size_t max_depth = 4096;

  /// Throws an Error.
  OpenCalls();
  OpenCalls(const OpenCalls&) = delete;
  OpenCalls& operator=(const OpenCalls&) = delete;
  ~OpenCalls();

  [[nodiscard]] OpenCall* top() const { return top_; }
  void set_top(OpenCall* call) { top_ = call; }
  [[nodiscard]] bool has_room() const { return top_ != last_ready_; }
  /// The outermost first.
  [[nodiscard]] std::span<OpenCall> open() const { return {bottom_ + 1, top_ + 1}; }

  /// Makes room for another. At the greatest depth, the calls of the region that has the most are folded into its
  /// outermost one, so that deep recursion or an end that is always missing harms no other region.
  [[nodiscard]] bool make_room(std::span<Slot> slots) noexcept;
  /// The nearest call of `id` at or below `from`; null if there is none, or if `barrier` comes first.
  [[nodiscard]] OpenCall* find(RegionId id, OpenCall* from, RegionId barrier = RegionId::none) const noexcept;
  /// Takes out a call whose optional fields are zero again.
  void remove(OpenCall* call) noexcept;
  void clear() noexcept;

 private:
  void fold(RegionId id) noexcept;

  OpenCall* top_;
  OpenCall* last_ready_;
  OpenCall* bottom_;
};

inline void add_to(Values& sum, const Values& more, std::size_t columns = max_columns) {
  for (std::size_t column = 0; column < columns; ++column) sum[column] += more[column];
}

}  // namespace hodo::regions
