#pragma once

#include <cstdint>
#include <vector>

#include "regions/arena/description.hpp"
#include "regions/arena/snapshot.hpp"
#include "results/result.hpp"

namespace hodo::regions {

/// Turns one (thread, region)'s raw totals into labelled counts, scaled where events took turns or shared counters.
class RowMaker {
 public:
  /// `plan` must be valid and outlive it. Throws an Error if its description is damaged.
  explicit RowMaker(const RegionPlan& plan);

  [[nodiscard]] const Description& description() const { return description_; }
  [[nodiscard]] results::Region make(const RegionTotals& totals) const;
  /// Null for an event that has no counter.
  [[nodiscard]] const CounterPlan* counter_of(std::size_t event) const { return event_columns_[event].counter; }

 private:
  using TurnSet = std::uint64_t;
  enum class Part : std::uint8_t { inclusive, exclusive };
  struct EventColumns {
    const CounterPlan* counter = nullptr;
    TurnSet turns = 0;
    std::array<std::uint8_t, max_turns> columns{};
  };

  [[nodiscard]] results::Count count(std::size_t event, const ThreadTotals& thread,
                                     const std::vector<TurnTotals>& turns, Part part,
                                     TurnSet wanted = ~TurnSet{0}) const;
  [[nodiscard]] results::Count inclusive_count(std::size_t event, const RegionTotals& totals,
                                               TurnSet wanted = ~TurnSet{0}) const;
  void add_metrics(results::Region& row, const RegionTotals& totals) const;
  void add_distributions(results::Region& row, const RegionTotals& totals) const;
  void add_turns(results::Region& row, const RegionTotals& totals) const;

  Description description_;
  Geometry geometry_;
  std::vector<EventColumns> event_columns_;
  std::vector<std::vector<std::size_t>> operands_;
};

}  // namespace hodo::regions
