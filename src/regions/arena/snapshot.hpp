// Copies totals out of an arena. Its writers may be running, dead or hostile, so nothing in it is trusted.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/core/bytes.hpp"
#include "regions/arena/layout.hpp"

namespace hodo::regions {

struct ThreadTotals {
  int pid = 0;
  int tid = 0;
  std::uint64_t number = 0;
  std::string name;
  std::uint64_t empty_pair_ps = 0;
  std::uint64_t empty_inside_ps = 0;
  std::uint64_t lost_calls = 0;
  bool user_only = false;
  bool slow_reads = false;
  int socket_error = 0;
  std::array<std::uint16_t, max_events> errors{};
};

struct TurnTotals {
  Tally tally{};
  std::array<Column, max_columns> columns{};
};

struct RegionTotals {
  const ThreadTotals* thread = nullptr;
  std::string name;
  std::uint64_t first_ns = 0;
  std::uint64_t open = 0;
  std::uint64_t unmatched_ends = 0;
  std::uint64_t untimed_calls = 0;
  std::vector<TurnTotals> busy, idle;     ///< One for each turn; `idle` is empty unless idle calls are split.
  std::vector<results::Buckets> buckets;  ///< Indexed as Geometry says; empty if there was no room.
  std::vector<SocketTotal> of_sockets;
};

struct SnapshotSummary {
  std::vector<ThreadTotals> threads;
  std::uint64_t unmeasured_threads = 0;
  bool damaged = false;
};

/// Visits each (thread, region) once, newest first. `arena` starts with an ArenaHeader and is aligned like one.
SnapshotSummary read_snapshot(Bytes arena, const Geometry& geometry,
                              const std::function<void(const RegionTotals&)>& visit);

}  // namespace hodo::regions
