#pragma once

#include "counting/stat_run.hpp"
#include "probes/prober.hpp"
#include "results/histogram.hpp"

namespace hodo::probes {

/// Sums the probes' calls during `hodo stat`, for each thread, as regions.
class ProbedStat {
 public:
  /// Makes itself the request's attendant. Throws an Error if a probe cannot be set.
  ProbedStat(std::vector<std::string> probes, const counting::EventSet& set, counting::StatRequest& request);

  void add_regions_to(results::StatResult& result) const;

 private:
  struct Row {
    results::Region region;
    Amounts inclusive;
    Amounts exclusive;
    std::uint64_t counted_on_cpu_ns = 0;  ///< In the calls that the counters cover.
    std::uint64_t max_ns = 0;
    results::Buckets buckets{};
  };
  struct Column {
    std::optional<std::size_t> index;  ///< In Amounts.
    bool user_only = false;
    std::string unavailable;
  };

  [[nodiscard]] std::vector<perf_event_attr> choose_columns();
  void add(const Call& call);
  [[nodiscard]] results::Count count_of(std::size_t event, const Row& row, const Amounts& amounts) const;

  const counting::EventSet& set_;
  std::vector<Column> columns_;  ///< For each event.
  Prober prober_;
  std::uint64_t start_ns_ = monotonic_ns();
  HashMap<std::tuple<std::uint64_t, Tid, RegionIndex>, Row*> rows_by_key_;
  std::deque<Row> rows_;
};

}  // namespace hodo::probes
