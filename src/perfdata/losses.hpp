// The warnings about loss, which the recorder and the reader both give.
#pragma once

#include "base/ledger.hpp"

namespace hodo::perfdata {

[[nodiscard]] inline Finding lost_samples_finding(std::uint64_t lost, std::uint64_t kept, bool buffer_was_full) {
  return {
      "lost-samples",
      "lost {count} of {total:sample} ({share}): {detail}",
      buffer_was_full ? "record with a larger buffer (-m) or a lower rate (-F, -c)" : "record at a lower rate (-F, -c)",
      {.count = lost,
       .total = kept + lost,
       .detail = buffer_was_full ? "the kernel's buffer was full" : "the kernel or the hardware dropped them"}};
}

[[nodiscard]] inline Finding lost_records_finding(std::uint64_t lost) {
  return {"lost-records",
          "lost {count:record} of context switches, threads or mappings because the kernel's buffer was full, so waits "
          "and names may be wrong",
          "record with a larger buffer (-m)",
          {.count = lost}};
}

}  // namespace hodo::perfdata
