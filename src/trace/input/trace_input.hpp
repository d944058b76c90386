#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/ledger.hpp"
#include "trace/input/itrace.hpp"
#include "trace/input/region_changes.hpp"
#include "trace/input/schedule.hpp"
#include "trace/input/traced_code.hpp"

namespace hodo::trace {

/// A recording's Intel PT trace, and all that decoding it needs. Any thread may ask.
class TraceInput final : public Schedule {
 public:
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
  [[nodiscard]] const RegionChanges& regions() const { return regions_; }

  [[nodiscard]] Timestamp time_of(pt::Tsc tsc) const { return tsc != 0 ? info_.clock.to_time(tsc) : Timestamp{}; }
  /// The first TSC whose time is not before `time`.
  [[nodiscard]] pt::Tsc first_tsc_at(Timestamp time) const;

  [[nodiscard]] CodeInUse code_on(std::uint32_t queue, pt::Tsc tsc) const override;
  [[nodiscard]] const pt::CodeSource& code_of(Pid pid, Tid tid, Moment moment) const override;
  [[nodiscard]] pt::Tsc tsc_of(Moment moment) const override;
  [[nodiscard]] bool follows_records(const TraceQueue& queue) const override;
  [[nodiscard]] SwitchAddresses switch_addresses() const override;
  [[nodiscard]] std::span<const Moment> records() const override { return records_; }
  [[nodiscard]] std::optional<perfdata::Trailer> loss_in(Moment record) const override;
  [[nodiscard]] std::uint64_t gaps_reported(const pt::CodeSource& code, pt::Address address) const override;

 private:
  /// Narrows `until` to the moment at which the answer may change.
  [[nodiscard]] const TracedCode& version_of(Pid pid, Tid tid, Moment moment, Moment& until) const;
  [[nodiscard]] pt::Config make_config(const ItraceOptions& options) const;
  [[nodiscard]] Moment last_moment_at(pt::Tsc tsc) const;

  const perfdata::Recording& recording_;
  TraceInfo info_;
  const Event& event_;
  TracedCode::Shared code_;
  RegionChanges regions_;
  std::vector<Moment> records_;  ///< The side band and the switches. As in perf, each ends the CPUs' turns.
  std::map<Cpu, std::vector<const ContextSwitch*>> context_switches_by_cpu_;
  mutable std::mutex mutex_;
  mutable std::map<TracedCode::Version, TracedCode> versions_;
};

}  // namespace hodo::trace
