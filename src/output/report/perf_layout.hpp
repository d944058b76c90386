// A report in perf's plain columns, which people's scripts read.
#pragma once

#include "output/report/report.hpp"

namespace hodo::output {

struct PerfLayout {
  /// The figures, and the keys by their names.
  std::vector<std::string> fields;
  std::string separator;  ///< Empty aligns the columns.
  bool is_quiet = false;  ///< No comments.
  bool is_hierarchy = false;
  /// Each row's call tree follows it: drawn, or as folded stacks with these values.
  enum class Folded : std::uint8_t { none, percent, period, count } folded = Folded::none;
  double least_stack_share = 0;

  [[nodiscard]] static bool is_figure(std::string_view field);
};

void write_perf_layout(Output& out, const profile::Rows& rows, const ReportStyle& style, const PerfLayout& layout);

}  // namespace hodo::output
