#pragma once

#include "replay/scan/session.hpp"

namespace hodo::analysis {

/// The whole calls of one region, or of one function in a trace, without the recursive ones.
struct ChosenCalls {
  struct Call {
    Tid tid{};
    Pid pid{};
    Timestamp start{};
    Timestamp end{};
    const store::Comm* comm = nullptr;
    std::uint64_t weight = 1;   ///< The calls that it stands for, if only a sample was kept.
    bool is_outermost = false;  ///< Otherwise only its time can tell.

    [[nodiscard]] std::uint64_t duration_ns() const { return end - start; }
  };

  std::string name;
  bool are_of_function = false;
  std::vector<Call> calls;  ///< By thread and time, and never empty.

  /// One scan. With no `name`, the region with the most time. Throws an Error if there are none.
  [[nodiscard]] static ChosenCalls of(replay::Session& session, const replay::FilterOptions& filter,
                                      const std::string& name);

  /// Calls `visit(index, start, end)` for each part of a thread's time that lies in a call. Once the thread has begun
  /// another call, what it does says nothing of an earlier one.
  template <class Visit>
  void for_each_part(Tid tid, Timestamp start, Timestamp end, Visit visit) const {
    auto call = std::ranges::partition_point(
        calls, [&](const Call& one) { return std::tie(one.tid, one.start) <= std::tie(tid, start); });
    if (call != calls.begin() && call[-1].tid == tid) --call;
    for (; call != calls.end() && call->tid == tid && call->start < end; ++call) {
      const bool has_next = call + 1 != calls.end() && call[1].tid == tid;
      const Timestamp from = std::max(start, call->start);
      const Timestamp to = std::min({end, call->end, has_next ? call[1].start : end});
      if (from < to) visit(static_cast<std::size_t>(call - calls.begin()), from, to);
    }
  }
};

}  // namespace hodo::analysis
