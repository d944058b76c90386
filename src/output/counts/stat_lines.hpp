// Counts and metrics as people read them.
#pragma once

#include <string>
#include <vector>

#include "results/count.hpp"

namespace hodo::output {

/// A count or a metric, ready to print.
struct StatLine {
  std::string group;
  std::string name;
  std::string unit;
  std::string value;     ///< A number, with '~' if it is an estimate; or the word for why there is none.
  std::string coverage;  ///< "25.0%", for an estimate.
  std::string note;
  const std::vector<results::Spread>* spreads = nullptr;
  double divisor = 1;  ///< Brings the spreads into `unit`.
  bool is_metric = false;
  bool whole = false;

  /// Another number in this line's unit and style.
  [[nodiscard]] std::string format(double number) const;
};

/// The counts, then the metrics. The lines point into `values`.
[[nodiscard]] std::vector<StatLine> stat_lines(const results::Values& values);

}  // namespace hodo::output
