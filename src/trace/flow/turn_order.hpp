#pragma once

#include <cstdint>
#include <vector>

#include "pt/config.hpp"

namespace hodo::trace {

/// Queues by their next time, as a binary heap. All CPUs tick together, so equal times are the rule. The standard
/// library leaves their order open; this heap gives the one that perf prints, so that outputs compare line by line.
class TurnOrder {
 public:
  struct Turn {
    pt::Tsc tsc = 0;
    std::uint32_t queue = 0;
  };

  [[nodiscard]] bool empty() const { return heap_.empty(); }
  [[nodiscard]] const Turn& top() const { return heap_.front(); }

  void push(Turn turn) {
    heap_.emplace_back();
    rise(heap_.size() - 1, turn);
  }

  /// The hole sinks to a leaf, going right among equals, and the last entry rises from there.
  void pop() {
    std::size_t hole = 0;
    for (std::size_t child = 1; child < heap_.size(); child = 2 * hole + 1) {
      if (child + 1 < heap_.size() && heap_[child + 1].tsc <= heap_[child].tsc) ++child;
      heap_[hole] = heap_[child];
      hole = child;
    }
    rise(hole, heap_.back());
    heap_.pop_back();
  }

 private:
  void rise(std::size_t hole, Turn turn) {
    for (; hole > 0 && heap_[(hole - 1) / 2].tsc > turn.tsc; hole = (hole - 1) / 2) heap_[hole] = heap_[(hole - 1) / 2];
    heap_[hole] = turn;
  }

  std::vector<Turn> heap_;
};

}  // namespace hodo::trace
