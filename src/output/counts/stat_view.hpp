// The forms in which counts are written.
#pragma once

#include <memory>
#include <string>

#include "base/io/output.hpp"
#include "results/result.hpp"

namespace hodo::output {

/// Takes a timeline's intervals as they end, and then the result.
class StatView {
 public:
  virtual ~StatView() = default;
  virtual void add(const results::Interval& interval) = 0;
  virtual void finish(const results::StatResult& result) = 0;
};

[[nodiscard]] std::unique_ptr<StatView> stat_text_view(Output& out);
[[nodiscard]] std::unique_ptr<StatView> stat_json_view(Output& out);
/// One table with a heading, whatever was measured.
[[nodiscard]] std::unique_ptr<StatView> stat_csv_view(Output& out);

struct PerfCsvOptions {
  std::string separator;
  std::string cgroup;
  bool summary = false;  ///< Totals follow a timeline.
};
/// The layout of `perf stat -x`.
[[nodiscard]] std::unique_ptr<StatView> stat_perf_csv_view(Output& out, PerfCsvOptions options);
[[nodiscard]] std::unique_ptr<StatView> stat_perf_text_view(Output& out);
/// The lines of `perf stat -j`.
[[nodiscard]] std::unique_ptr<StatView> stat_perf_json_view(Output& out);
/// A "#" line for each warning that the fields of that layout do not show.
void write_perf_csv_comments(TextBuffer& out, const Ledger& ledger);

}  // namespace hodo::output
