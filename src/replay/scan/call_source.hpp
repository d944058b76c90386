#pragma once

#include "replay/history/history.hpp"
#include "replay/scan/source.hpp"

namespace hodo::replay {

/// The calls of marked regions and probes. It has no samples.
class CallSource final : public Source {
 public:
  explicit CallSource(const History& history) : history_{history} {}

  void read_unordered(Scan& /*scan*/) override {}
  void read_calls(Scan& /*scan*/, store::CallSink& sink) override {
    ThreadState thread;
    for (const perfdata::RegionCall& call : history_.calls().calls()) {
      const Moment moment{call.start, UINT64_MAX};
      if (!thread.holds_for(thread.pid, call.tid, moment)) thread = history_.thread_at(no_pid, call.tid, moment);
      sink.add_region_call({.pid = thread.pid, .tid = call.tid, .comm = thread.comm, .region = call.region}, call);
    }
  }

 private:
  const History& history_;
};

}  // namespace hodo::replay
