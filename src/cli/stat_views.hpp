#pragma once

#include "cli/flags/common_flags.hpp"
#include "cli/perf_spellings.hpp"
#include "output/counts/stat_view.hpp"

namespace hodo::cli {

/// In place of our CSV or text, it is perf's CSV if that has a separator, and perf's text under perf's name.
[[nodiscard]] inline std::unique_ptr<output::StatView> make_stat_view(Output& out, Format format,
                                                                      const output::PerfCsvOptions& perfs = {}) {
  if (format == Format::json) return output::stat_json_view(out);
  if (!perfs.separator.empty()) return output::stat_perf_csv_view(out, perfs);
  if (format == Format::csv) return output::stat_csv_view(out);
  return is_called_perf() ? output::stat_perf_text_view(out) : output::stat_text_view(out);
}

}  // namespace hodo::cli
