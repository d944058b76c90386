#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "perfdata/recording.hpp"
#include "pt/config.hpp"

namespace hodo::trace {

/// Which marked region each thread was in while it was traced.
class RegionChanges {
 public:
  explicit RegionChanges(const perfdata::Recording& recording);

  [[nodiscard]] bool empty() const { return threads_.empty(); }
  /// As in a sample. Narrows `until` to the thread's next change.
  [[nodiscard]] std::uint32_t region_at(Tid tid, pt::Tsc tsc, pt::Tsc& until) const;
  /// Appends when any thread changed, in no order.
  void add_times_to(std::vector<pt::Tsc>& times) const;

 private:
  absl::flat_hash_map<Tid, std::vector<perfdata::RegionChange>> threads_;
};

}  // namespace hodo::trace
