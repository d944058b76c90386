#pragma once

#include <optional>
#include <span>
#include <vector>

#include "pt/code.hpp"
#include "pt/trace.hpp"
#include "trace/input/context_switches.hpp"
#include "trace/input/trace_queues.hpp"

namespace hodo::trace {

/// A trace, with who ran it and in what code: all that following it needs. Any thread may ask.
class Schedule {
 public:
  /// Where the kernel changes thread, and a function whose call shows that a record of the change will come.
  struct SwitchAddresses {
    pt::Address switch_to = 0;
    pt::Address announce = 0;
  };
  struct CodeInUse {
    const pt::CodeSource* code = nullptr;  ///< Never null; lives as long as the schedule.
    pt::Tsc until = UINT64_MAX;            ///< When to ask again.
  };

  Schedule() = default;
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;
  virtual ~Schedule() = default;

  [[nodiscard]] const pt::Trace& trace() const { return trace_; }
  [[nodiscard]] const std::vector<TraceQueue>& queues() const { return queues_; }
  [[nodiscard]] const std::vector<ContextSwitch>& context_switches() const { return context_switches_; }
  [[nodiscard]] bool timed() const { return trace_.config.timing.enabled; }
  [[nodiscard]] bool is_in_windows() const { return windows_; }
  [[nodiscard]] bool is_kernel(pt::Address address) const { return address >= kernel_start_; }

  /// `tsc` is 0 in a trace without time.
  [[nodiscard]] virtual CodeInUse code_on(std::uint32_t queue, pt::Tsc tsc) const = 0;
  [[nodiscard]] virtual const pt::CodeSource& code_of(Pid pid, Tid tid, perfdata::Moment moment) const = 0;
  /// A record applies to the trace from this TSC on.
  [[nodiscard]] virtual pt::Tsc tsc_of(perfdata::Moment moment) const = 0;
  /// Whether a queue's thread comes from the context switches of its CPU.
  [[nodiscard]] virtual bool follows_records(const TraceQueue& queue) const = 0;

  // Only a recording has the rest.

  /// Both 0 unless the trace itself can show where threads change.
  [[nodiscard]] virtual SwitchAddresses switch_addresses() const { return {}; }
  [[nodiscard]] virtual std::span<const perfdata::Moment> records() const { return {}; }
  /// Whose trace was lost, if that is what the record says.
  [[nodiscard]] virtual std::optional<perfdata::Trailer> loss_in(perfdata::Moment /*record*/) const { return {}; }
  /// How many gaps perf reports in the file that is missing at `address`, before it falls silent.
  [[nodiscard]] virtual std::uint64_t gaps_reported(const pt::CodeSource& /*code*/, pt::Address /*address*/) const {
    return UINT64_MAX;
  }

 protected:
  pt::Trace trace_;
  std::vector<TraceQueue> queues_;
  std::vector<ContextSwitch> context_switches_;
  bool windows_ = false;
  pt::Address kernel_start_ = pt::Address{1} << 63U;
};

/// Packets that ran in one address space. Queue N is CPU N, and the moments of its switches are in TSC ticks.
class BareTrace final : public Schedule {
 public:
  BareTrace(pt::Trace trace, const pt::CodeSource& code, std::vector<ContextSwitch> switches = {}) : code_{code} {
    trace_ = std::move(trace);
    context_switches_ = std::move(switches);
    for (const pt::Stream& stream : trace_.streams) {
      while (queues_.size() <= stream.queue) queues_.push_back({.cpu = Cpu{static_cast<std::int32_t>(queues_.size())}});
    }
  }

  [[nodiscard]] CodeInUse code_on(std::uint32_t /*queue*/, pt::Tsc /*tsc*/) const override { return {&code_}; }
  [[nodiscard]] const pt::CodeSource& code_of(Pid /*pid*/, Tid /*tid*/, perfdata::Moment /*moment*/) const override {
    return code_;
  }
  [[nodiscard]] pt::Tsc tsc_of(perfdata::Moment moment) const override { return raw(moment.time); }
  [[nodiscard]] bool follows_records(const TraceQueue& /*queue*/) const override { return true; }

 private:
  const pt::CodeSource& code_;
};

}  // namespace hodo::trace
