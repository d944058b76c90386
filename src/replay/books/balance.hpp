// Checks each event's samples against its count, and works out whose samples are missing. docs/ledger.md has the rules.
#pragma once

#include <vector>

#include "replay/history/history.hpp"
#include "store/books.hpp"

namespace hodo::replay {

/// Takes the place of about one sample that is missing.
struct StandIn {
  Timestamp time{};  ///< Some time in the thread's life.
  std::uint64_t period = 0;
  EventId event{};
  Pid pid = no_pid;
  Tid tid = no_tid;
  const Comm* comm = nullptr;
  bool in_kernel = false;
};

struct Balance {
  std::vector<store::Book> books;
  std::vector<StandIn> stand_ins;  ///< By time. Those of a book that is shown add up to what it lacks.
};

/// Empty, and at no cost, for a recording that has no counts.
[[nodiscard]] Balance balance_books(const perfdata::Recording& recording, const History& history, unsigned workers);

}  // namespace hodo::replay
