#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "pt/path.hpp"

namespace hodo::pt {

/// Mirrors the stack by which the processor compresses returns. The processor keeps 64 entries;
/// keeping more does no harm.
class ReturnStack {
 public:
  /// The part that changes at every step, kept apart so that the inner loop can hold it in registers.
  struct Top {
    std::uint32_t index = 0;
    std::uint32_t depth = 0;
  };

  /// Applies the path's calls and returns, and gives the address that a last return popped.
  /// Writing all the slots, used or not, saves a branch; `max_depth` keeps live entries clear of them.
  Address apply(const Path& path, Top& at) {
    const std::uint32_t slot = at.index % capacity;
    const Address popped = entries_[slot];
    for (std::uint32_t i = 0; i < Path::max_pushes; ++i) entries_[(slot + 1 + i) % capacity] = path.pushed[i];
    const std::uint32_t change = path.pushes - std::min<std::uint32_t>(path.pops, at.depth);
    at.index += change;
    at.depth = std::min(at.depth + change, max_depth);
    return popped;
  }

  void push(Address address) {
    entries_[++top.index % capacity] = address;
    top.depth = std::min(top.depth + 1, max_depth);
  }
  /// 0 if the stack is empty.
  Address pop(Top& at) const {
    if (at.depth == 0) return 0;
    --at.depth;
    return entries_[at.index-- % capacity];
  }
  /// 0 if the stack is empty.
  [[nodiscard]] Address newest() const { return top.depth == 0 ? 0 : entries_[top.index % capacity]; }

  /// The newest call left the traced range, so its return may never be seen.
  void mark_untraced_call() { untraced_[top.index % capacity] = entries_[top.index % capacity]; }

  /// Tracing resumes at `address`: drops the newest call if that is its untraced return.
  void resume_at(Address address) {
    const std::uint32_t slot = top.index % capacity;
    if (top.depth == 0 || untraced_[slot] != address || entries_[slot] != address) return;
    untraced_[slot] = 0;
    --top.index;
    --top.depth;
  }

  void clear() { top.depth = 0; }

  Top top;

 private:
  static constexpr std::uint32_t capacity = 128;
  static constexpr std::uint32_t max_depth = capacity - 2 * Path::max_pushes;

  std::array<Address, capacity> entries_{};
  std::array<Address, capacity> untraced_{};
};

}  // namespace hodo::pt
