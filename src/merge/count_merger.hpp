// Joins the saved counts of a job's ranks, one at a time: memory follows the events and regions, not the ranks' data.
#pragma once

#include <map>
#include <set>
#include <string>

#include "merge/roster.hpp"
#include "results/formulas.hpp"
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
  void add_totals(const results::StatResult& result, std::uint64_t rank);
  void drop_repeated_sockets(results::Values& values, const std::string& place);
  void note_partial_counts();

  Roster& roster_;
  bool keep_rows_;
  results::StatResult sum_;
  std::uint64_t added_ = 0;
  results::Formulas formulas_;
  std::map<std::string, results::Region> regions_;
  std::set<std::string> hosts_;
  std::set<std::string> counted_once_;  ///< What several ranks of one host saw alike, and is in the totals.
  std::uint64_t distinct_ = 0;          ///< The results that did not merely repeat another's.
};

}  // namespace hodo::merge
