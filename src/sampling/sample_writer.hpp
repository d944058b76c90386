#pragma once

#include <cstdint>
#include <vector>

#include "perfdata/write/preamble.hpp"
#include "sampling/overflow.hpp"

namespace hodo::sampling {

/// Turns overflows into records that any reader of perf.data weighs rightly. Each counter and each of its companions
/// is an event of the file. An overflow gives a sample of the counter, with its true period, and one of each companion
/// that changed, at the same time and place, with the change as its period.
class SampleWriter {
 public:
  /// Adds the events to `preamble`, and to `notes` their sets, tags and roles.
  SampleWriter(const ThreadPlan& plan, perfdata::Preamble& preamble, perfdata::Notes& notes);

  void put(perfdata::ByteBuilder& out, const Overflow& overflow) const;

 private:
  const ThreadPlan& plan_;
  std::vector<std::vector<std::uint64_t>> ids_;  ///< By set and counter. Its companions have the ids that follow.
};

}  // namespace hodo::sampling
