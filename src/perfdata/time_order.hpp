#pragma once

#include "perfdata/recording.hpp"

namespace hodo::perfdata {

/// Gives a recording's samples in exact time order, in waves. The index says when nothing earlier can still come, so
/// memory follows the file's disorder, with or without FINISHED_ROUND records.
class TimeOrder {
 public:
  /// If `events` names any, the samples of the others are left out.
  explicit TimeOrder(const Recording& recording, std::vector<const Event*> events = {});

  /// Valid until the next call; empty at the end.
  [[nodiscard]] std::span<const Moment> next_wave();

 private:
  void sort_pending();

  const Recording& recording_;
  std::vector<const Event*> events_;
  std::vector<Timestamp> earliest_from_;  ///< For each chunk: of it and all later ones.
  std::size_t next_chunk_ = 0;
  std::size_t last_wave_start_ = 0;  ///< In the data.

  std::vector<Moment> pending_;
  std::vector<Moment> spare_;
  std::size_t handed_out_ = 0;
};

}  // namespace hodo::perfdata
