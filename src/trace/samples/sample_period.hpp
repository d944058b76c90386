#pragma once

#include <algorithm>
#include <cstdint>

#include "pt/config.hpp"

namespace hodo::trace {

/// Says which of a queue's instructions to sample. They are numbered from 1.
///
/// A period in time is a power of two of TSC ticks. Between timing packets an instruction counts as one tick, and a
/// sample is due whenever that time enters a new period, except one that was entered while tracing was off.
class SamplePeriod {
 public:
  static constexpr std::uint64_t never = UINT64_MAX;

  SamplePeriod() = default;
  SamplePeriod(std::uint64_t length, bool in_ticks) : length_{length}, in_ticks_{in_ticks} {}

  /// The next instruction to sample, when `done` have been executed.
  [[nodiscard]] std::uint64_t next(std::uint64_t done) {
    if (length_ == 0) return never;
    if (!in_ticks_) return last_sample_ + std::min(length_, never - last_sample_);
    if (!running_ && period_of(time_at(done) + 1) > period_) {
      period_ = period_of(time_at(done) + 1);
      running_ = true;
    }
    const pt::Tsc now = time_at(done) + (running_ ? 0 : 1);
    return period_of(now) > period_ ? done + 1 : done + std::max<std::uint64_t>(period_ + length_ - now, 1);
  }

  void sampled(std::uint64_t instruction) {
    last_sample_ = instruction;
    if (in_ticks_) period_ = std::max(period_of(time_at(instruction)), period_ + length_);
  }
  void set_time(pt::Tsc tsc, std::uint64_t done) { time_at_zero_ = tsc - done; }
  void stop() { running_ = false; }

 private:
  [[nodiscard]] pt::Tsc time_at(std::uint64_t done) const { return time_at_zero_ + done; }
  [[nodiscard]] pt::Tsc period_of(pt::Tsc tsc) const { return tsc & ~(length_ - 1); }

  std::uint64_t length_ = 0;
  bool in_ticks_ = false;
  bool running_ = false;
  std::uint64_t last_sample_ = 0;
  pt::Tsc time_at_zero_ = 0;
  pt::Tsc period_ = 0;  ///< The start of the last period that had its sample.
};

}  // namespace hodo::trace
