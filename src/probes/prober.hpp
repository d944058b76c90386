#pragma once

#include "events/machine.hpp"
#include "kernel/attendant.hpp"
#include "kernel/priority.hpp"
#include "probes/hit_reader.hpp"
#include "probes/uprobe_event.hpp"
#include "recorder/cpu_rings.hpp"
#include "results/result.hpp"

namespace hodo::probes {

struct ProbeRequest {
  std::vector<std::string> probes;
  recorder::Scope scope;
  bool starts_paused = false;
  /// Follows each thread's time on a CPU, switches and migrations.
  bool follows_switches = false;
  std::vector<perf_event_attr> counters;  ///< To read at each hit.
};

/// Makes calls out of a program as it is: by uprobes where they are permitted, and otherwise by breakpoints.
class Prober final : public kernel::Attendant {
 public:
  /// Throws an Error if a probe cannot be set.
  Prober(ProbeRequest request, std::function<void(const Call&)> take);

  void open(pid_t launched, std::optional<clockid_t> clock) override;
  void release(kernel::Child& child, const std::function<void()>& attend) override;
  void set_enabled(bool on) override;
  [[nodiscard]] int fd() const override { return epoll_.get(); }
  void attend() override;
  void finish(Ledger& ledger) override;

  [[nodiscard]] const std::string& name_of(RegionIndex region) const { return plan_.regions[region]; }
  [[nodiscard]] std::string thread_name(Tid tid) const { return reader_->thread_name(tid); }
  /// What the dearest probe adds to a call.
  [[nodiscard]] const results::EmptyRegion& cost() const { return cost_; }
  /// False if the kernel could not read the request's counters at each hit.
  [[nodiscard]] bool has_counters() const { return !request_.counters.empty(); }
  /// How many times it has been opened.
  [[nodiscard]] std::uint64_t runs() const { return runs_; }

 private:
  struct Tracepoint {
    std::string name;
    std::uint64_t id = 0;
    HitSource source;
    std::string filter;
  };
  /// The events on the processes that have the probes at the same addresses.
  struct Placement {
    std::vector<recorder::PlannedEvent> events;
    std::optional<recorder::CpuRings> rings;
  };
  struct Totals {
    std::uint64_t calls = 0;
    std::uint64_t unended = 0;
    std::uint64_t time_ns = 0;
    std::uint64_t open_ns = 0;  ///< In calls that had not ended.
    std::uint64_t loop_rounds = 0;
  };

  [[nodiscard]] bool uses_breakpoints() const { return !uprobes_ && !plan_.sites.empty(); }
  void add_tracepoint(const std::string& name, HitSource::Kind kind, std::string_view field, std::string filter = {});
  void measure_cost();
  void place(const recorder::Scope& scope, pid_t launched, std::span<const RuntimeAddress> breakpoints);
  void place_on_running_processes();
  void watch_rings();
  void add_warnings(Ledger& ledger) const;

  ProbeRequest request_;
  std::function<void(const Call&)> take_;
  events::Machine machine_ = events::Machine::host();
  Images images_;
  ProbePlan plan_;
  std::optional<UprobeEvent> uprobes_;
  std::vector<Tracepoint> tracepoints_;
  std::optional<kernel::EventFd> own_uprobes_;  ///< Keeps the definition in use, and so safe from other recorders.
  results::EmptyRegion cost_;
  UniqueFd epoll_;
  bool reads_at_hits_;

  std::uint64_t runs_ = 0;
  std::optional<clockid_t> clock_;
  bool is_enabled_ = false;
  std::optional<kernel::RaisedPriority> priority_;
  std::deque<Placement> placements_;
  std::optional<HitReader> reader_;
  std::vector<pollfd> watched_;
  std::vector<pollfd> entries_;
  perfdata::ByteBuilder records_;
  std::vector<Totals> totals_;
};

}  // namespace hodo::probes
