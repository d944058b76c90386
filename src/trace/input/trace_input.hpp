#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/ledger.hpp"
#include "pt/trace.hpp"
#include "trace/input/context_switches.hpp"
#include "trace/input/itrace.hpp"
#include "trace/input/trace_queues.hpp"
#include "trace/input/traced_code.hpp"

namespace hodo::trace {

/// A recording's Intel PT trace, and all that decoding it needs. Any thread may ask.
class TraceInput final : public pt::Sideband {
 public:
  /// Where the kernel changes thread, and a function whose call shows that a record of the change will come.
  struct SwitchAddresses {
    pt::Address switch_to = 0;
    pt::Address announce = 0;
  };

  /// Null if the recording has no Intel PT trace; one of another kind is named in `ledger`.
  /// Throws an Error if it has one that cannot be decoded.
  [[nodiscard]] static std::unique_ptr<TraceInput> open(const perfdata::Recording& recording, const History& history,
                                                        Names& names, const ItraceOptions& options, Ledger& ledger);
  TraceInput(const perfdata::Recording& recording, const History& history, Names& names, const ItraceOptions& options,
             TraceInfo info, const Event& event);

  [[nodiscard]] const perfdata::Recording& recording() const { return recording_; }
  [[nodiscard]] const History& history() const { return code_.history; }
  [[nodiscard]] const TraceInfo& info() const { return info_; }
  [[nodiscard]] const Event& event() const { return event_; }
  [[nodiscard]] const pt::Trace& trace() const { return trace_; }
  [[nodiscard]] const std::vector<TraceQueue>& queues() const { return queues_; }
  [[nodiscard]] const std::vector<ContextSwitch>& context_switches() const { return context_switches_; }
  [[nodiscard]] bool timed() const { return trace_.config.timing.enabled; }
  [[nodiscard]] bool is_in_windows() const { return windows_; }
  [[nodiscard]] bool is_kernel(pt::Address address) const { return address >= code_.kernel_start; }
  /// Whether a queue's thread comes from the context-switch records of its CPU.
  [[nodiscard]] bool follows_records(const TraceQueue& queue) const;
  /// Both 0 unless the trace itself can show where threads change.
  [[nodiscard]] SwitchAddresses switch_addresses() const;

  /// A record applies to the trace from this TSC on.
  [[nodiscard]] pt::Tsc tsc_of(Moment moment) const;
  [[nodiscard]] Timestamp time_of(pt::Tsc tsc) const { return tsc != 0 ? info_.clock.to_time(tsc) : Timestamp{}; }

  [[nodiscard]] pt::RunningThread running(std::uint32_t queue, pt::Tsc tsc) const override;
  /// Narrows `until` to the moment at which the answer may change.
  [[nodiscard]] const TracedCode& code_of(Pid pid, Tid tid, Moment moment, Moment& until) const;

 private:
  [[nodiscard]] pt::Config make_config(const ItraceOptions& options) const;
  [[nodiscard]] Moment last_moment_at(pt::Tsc tsc) const;

  const perfdata::Recording& recording_;
  TraceInfo info_;
  const Event& event_;
  TracedCode::Shared code_;
  pt::Trace trace_;
  std::vector<TraceQueue> queues_;
  bool windows_ = false;
  std::vector<ContextSwitch> context_switches_;
  std::map<Cpu, std::vector<const ContextSwitch*>> context_switches_by_cpu_;
  mutable std::mutex mutex_;
  mutable std::map<TracedCode::Version, TracedCode> versions_;
};

}  // namespace hodo::trace
