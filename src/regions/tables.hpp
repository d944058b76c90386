// Regions as text. This is in libhodo, not in output/, because programs print their own results too.
#pragma once

#include <cstddef>
#include <string>

#include "base/text_buffer.hpp"
#include "counting/result.hpp"

namespace hodo::regions {

struct TableOptions {
  bool per_thread = false;  ///< Each thread's counts and metrics too, not only its time.
  std::size_t width = 0;    ///< Long names are cut to fit; 0 is any.
};

/// Tables of time, counts and metrics, and the cost of an empty region.
void write_region_tables(TextBuffer& out, const counting::StatResult& result, const TableOptions& options);

/// A heading, then a row for the time, each count and each metric of every region and thread. Whole-program counts and
/// metrics, if there are any, come first and have no region.
void write_region_csv(TextBuffer& out, const counting::StatResult& result);

/// Three digits that matter, or a whole number with commas: "0.0312", "4.50", "1,234".
[[nodiscard]] std::string figure_text(double value);
/// "worker-1234"
[[nodiscard]] std::string thread_label(const counting::Region& row);

}  // namespace hodo::regions
