#pragma once

#include <sys/types.h>

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>

#include "base/io/unique_fd.hpp"
#include "base/ledger.hpp"
#include "kernel/tracer.hpp"
#include "recorder/cpu_rings.hpp"
#include "sampling/sample_writer.hpp"
#include "sampling/thread_counters.hpp"

namespace hodo::recorder {

/// Runs sampling plans, one for each kind of core, in every thread of the target, present and future.
class ProgrammedThreads final : private kernel::Tracer::Observer {
 public:
  /// `child` is the command's process, or -1. Adds its events to `preamble` and `notes`.
  ProgrammedThreads(std::span<const sampling::ThreadPlan> plans, const Settings& settings, pid_t child,
                    perfdata::Preamble& preamble, perfdata::Notes& notes);

  void set_running(bool running);
  /// Call it after each SIGCHLD.
  void service() { tracer_->service(); }
  /// Readable when a thread's ring wants emptying.
  [[nodiscard]] int fd() const { return epoll_.get(); }
  /// Moves every waiting sample to `out`.
  void drain(perfdata::ByteBuilder& out);

  /// Lets the threads go. Their last samples await `drain`.
  void finish(perfdata::Notes& notes, Ledger& ledger);
  /// After `finish`. An `event` is an index in the file.
  [[nodiscard]] std::vector<CpuRings::Count> final_counts() const;
  [[nodiscard]] bool has_no_threads() const { return tracer_->traces_none(); }
  /// What halting the threads cost, as a sentence; empty if they were never halted.
  [[nodiscard]] std::string cost() const;

 private:
  struct Program {
    const sampling::ThreadPlan& plan;
    sampling::SampleWriter writer;
    sampling::Totals totals;
  };
  struct Thread {
    std::deque<sampling::ThreadCounters> counters;  ///< One for each program.
    std::uint64_t samples = 0;
    std::uint64_t last_overflow_ns = 0;
  };

  void attach(const Scope& scope);
  void open(pid_t tid, bool on_exec);
  void collect(Thread& thread);
  void leave_out_time_on_other_cores();
  void started(pid_t tid) override;
  void overflowed(pid_t tid) override;
  void renamed(pid_t from, pid_t to) override;
  void ended(pid_t tid) override;

  const Settings& settings_;
  std::vector<Program> programs_;
  perfdata::ByteBuilder samples_;
  bool running_ = false;
  std::uint64_t threads_seen_ = 0;
  std::uint64_t threads_missed_ = 0;
  std::string miss_cause_;
  std::uint64_t stops_ = 0;
  std::uint64_t stopped_ns_ = 0;

  std::optional<kernel::Tracer> tracer_;  ///< Before `threads_`, whose events must close before it lets go.
  UniqueFd epoll_;
  std::map<pid_t, Thread> threads_;
};

}  // namespace hodo::recorder
