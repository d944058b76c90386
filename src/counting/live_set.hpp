// One event set of hodo::Counters: its counters, its latest interval and its total.
#pragma once

#include <chrono>
#include <hodo/counters.hpp>
#include <optional>

#include "counting/self_reader.hpp"
#include "counting/subject.hpp"

namespace hodo::counting {

class LiveSet {
 public:
  LiveSet(EventSet set, std::vector<CountTarget> targets, OpenOptions options);
  LiveSet(const LiveSet&) = delete;
  LiveSet& operator=(const LiveSet&) = delete;

  /// Does nothing if it is open already.
  void open();
  /// Closes it if it holds breakpoints, which keep their registers even while disabled.
  void make_way();
  void start();
  void end_interval();
  void stop();
  /// Moves on to the set's next turn. False if that is its first again.
  bool next_turn();

  enum class Span : std::uint8_t { last, total };
  [[nodiscard]] Measurement measurement(Span span, std::optional<int> id) const;

  void arm(SelfReader& reader, const void* owner) const { reader.arm(owner, plan_, *pages_); }
  [[nodiscard]] bool peek(std::span<std::uint64_t> values, const SelfReader& reader);

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] Selection select(std::optional<int> id) const;

  EventSet set_;
  Plan plan_;
  std::vector<CountTarget> targets_;
  OpenOptions options_;
  std::optional<Collector> collector_;
  std::optional<SetPages> pages_;
  std::vector<SlotOutcome> outcomes_;
  std::optional<std::uint32_t> schedule_of_peek_;  ///< Just before the last peek that needed read().
  bool rotated_ = false;
  Clock::time_point interval_start_;
  Snapshot base_;
  Snapshot last_;
  Snapshot total_;
  std::uint64_t last_ns_ = 0;
  std::uint64_t total_ns_ = 0;
};

}  // namespace hodo::counting
