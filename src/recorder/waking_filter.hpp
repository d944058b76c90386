#pragma once

#include "base/core/hash_map.hpp"
#include "perfdata/sample_fields.hpp"
#include "perfdata/tracepoint_field.hpp"
#include "perfdata/write/preamble.hpp"

namespace hodo::recorder {

/// Wakings are sampled on whole CPUs. This drops those of the threads that are not recorded.
class WakingFilter {
 public:
  /// The preamble's wait events begin with sched_switch and sched_waking. `threads` are there already.
  WakingFilter(const perfdata::Preamble& preamble, std::span<const pid_t> threads);

  /// `records` is all that the rings held. Returns the size of what is kept, which is moved to its start.
  [[nodiscard]] std::size_t apply(std::span<std::byte> records);

 private:
  /// The thread that a sample of that event names.
  [[nodiscard]] std::optional<std::uint64_t> thread_in(const perfdata::RecordView& record, std::size_t event,
                                                       const perfdata::TracepointField& field);

  perfdata::EventList events_;
  std::size_t switches_;
  perfdata::TracepointField leaving_;
  perfdata::TracepointField woken_;
  perfdata::SampleFields fields_;
  /// By the ids that tracepoints give, which in a container are not ours.
  HashSet<std::uint64_t> recorded_;
};

}  // namespace hodo::recorder
