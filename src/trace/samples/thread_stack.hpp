#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "pt/instruction.hpp"

namespace hodo::trace {

/// The return addresses of one thread's calls, as far as the trace has shown them.
class ThreadStack {
 public:
  /// Beyond this, the older half of the calls is forgotten.
  static constexpr std::size_t max_depth = 1 << 14;

  /// A branch with none of these flags changes nothing.
  static constexpr std::uint16_t followed = pt::flag::call | pt::flag::ret | pt::flag::trace_begin;

  struct Call {
    pt::Address return_address = 0;
    bool left_trace = false;  ///< Its return will not be traced.
  };

  /// `next` follows the instruction that branched.
  void follow(std::uint16_t flags, pt::Address next, pt::Address target) {
    if ((flags & pt::flag::call) != 0) {
      // An interrupt that the trace does not follow, and a call that only reads the instruction pointer, open nothing.
      if (target == 0 || target == next) return;
      if (calls_.size() == max_depth) calls_.erase(calls_.begin(), calls_.begin() + max_depth / 2);
      calls_.push_back({next, (flags & pt::flag::trace_end) != 0});
    } else if ((flags & (pt::flag::ret | pt::flag::trace_begin)) != 0) {
      return_to(target);
      while ((flags & pt::flag::trace_begin) != 0 && !calls_.empty() && calls_.back().left_trace) calls_.pop_back();
    }
  }

  void clear() { calls_.clear(); }
  /// Oldest first.
  [[nodiscard]] std::span<const Call> calls() const { return calls_; }

 private:
  /// A long jump leaves calls behind that never return, and a return may answer a call from before the trace.
  void return_to(pt::Address target) {
    for (std::size_t depth = calls_.size(); depth-- > 0;) {
      if (calls_[depth].return_address == target) return calls_.resize(depth);
    }
  }

  std::vector<Call> calls_;
};

/// A thread's latest branches.
class LastBranches {
 public:
  struct Entry {
    pt::Address from = 0;
    pt::Address to = 0;
    std::uint16_t flags = 0;
  };

  /// `capacity` is a power of two, and the same at each call.
  void add(const Entry& entry, std::size_t capacity) {
    if (ring_.size() < capacity) ring_.resize(capacity);
    ring_[count_++ & (capacity - 1)] = entry;
  }
  void clear() { count_ = 0; }

  [[nodiscard]] std::size_t size() const { return std::min(count_, ring_.size()); }
  /// 0 is the newest.
  [[nodiscard]] const Entry& operator[](std::size_t age) const {
    return ring_[(count_ - 1 - age) & (ring_.size() - 1)];
  }

 private:
  std::vector<Entry> ring_;
  std::size_t count_ = 0;
};

}  // namespace hodo::trace
