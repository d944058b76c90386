// Joins the saved counts of a job's ranks, one at a time: memory follows the events and regions, not the ranks' data.
#pragma once

#include <map>
#include <set>
#include <string>

#include "merge/roster.hpp"
#include "metrics/group.hpp"
#include "results/result.hpp"

namespace hodo::merge {

class CountMerger {
 public:
  /// With `keep_rows`, the result has a row for each rank.
  CountMerger(Roster& roster, bool keep_rows) : roster_{roster}, keep_rows_{keep_rows} {}

  /// Throws an Error, and changes nothing, if the result cannot be merged.
  void add(const std::string& file, const results::StatResult& result);
  [[nodiscard]] results::StatResult finish() &&;

 private:
  void learn_recipes(const results::StatResult& result);
  void add_totals(const results::StatResult& result, std::uint64_t rank);
  void add_regions(const std::vector<results::Region>& regions, std::uint64_t rank);
  /// Replaces the metrics' values by those of their formulas on the counts beside them.
  void evaluate(results::Values& values, std::uint64_t time_ns) const;
  void note_partial_counts();

  Roster& roster_;
  bool keep_rows_;
  results::StatResult sum_;
  std::uint64_t added_ = 0;
  std::map<std::pair<std::string, std::string>, metrics::Metric> formulas_;  ///< By group and name.
  std::map<std::string, results::Region> regions_;
  std::set<std::string> hosts_;
  std::set<std::string> counted_once_;  ///< What several ranks of one host saw alike, and is in the totals.
  std::uint64_t distinct_ = 0;          ///< The results that did not merely repeat another's.
};

}  // namespace hodo::merge
