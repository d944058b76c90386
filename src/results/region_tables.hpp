// Regions as text. This is in libhodo, not in output/, because programs print their own results too.
#pragma once

#include <cstddef>

#include "base/core/text_buffer.hpp"
#include "results/result.hpp"

namespace hodo::results {

struct TableOptions {
  bool per_thread = false;  ///< Each thread's counts and metrics too, not only its time.
  std::size_t width = 0;    ///< Long names are cut to fit; 0 is any.
};

/// Tables of time, counts and metrics, and the cost of an empty region.
void write_region_tables(TextBuffer& out, const StatResult& result, const TableOptions& options);

/// One table with the busiest region first: rates over the result's time, and each count per item, or per call where
/// there are no items.
void write_region_top(TextBuffer& out, const StatResult& result, const TableOptions& options);

}  // namespace hodo::results
