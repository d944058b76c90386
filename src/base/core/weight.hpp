#pragma once

#include <cstdint>

namespace hodo {

/// Some samples, and the events or nanoseconds that they stand for.
struct Weight {
  std::uint64_t samples = 0;
  std::uint64_t period = 0;

  [[nodiscard]] bool empty() const { return samples == 0 && period == 0; }
  Weight& operator+=(const Weight& other) {
    samples += other.samples;
    period += other.period;
    return *this;
  }
  friend bool operator==(const Weight&, const Weight&) = default;
};

}  // namespace hodo
