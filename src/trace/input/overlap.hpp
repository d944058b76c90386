#pragma once

#include <cstddef>

#include "base/core/bytes.hpp"

namespace hodo::trace {

/// How a snapshot of a trace ring relates to the one before it.
struct Overlap {
  std::size_t new_from = 0;  ///< In the later snapshot; its size if nothing is new.
  bool continues = false;    ///< No trace is missing between the two.
  std::size_t padding = 0;   ///< If it continues: the bytes at the earlier one's end that are not trace.
};

/// `has_tsc` says whether each PSB is followed by the time.
[[nodiscard]] Overlap find_overlap(Bytes earlier, Bytes later, bool has_tsc);

}  // namespace hodo::trace
