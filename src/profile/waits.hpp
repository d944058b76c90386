// What `hodo waits` and `hodo slow` find, as plain values. A symbol is the innermost function that is the program's
// own.
#pragma once

#include <optional>
#include <vector>

#include "base/ledger.hpp"
#include "perfdata/format.hpp"
#include "store/thread_time.hpp"

namespace hodo::profile {

/// Functions' names, innermost first.
using NamedStack = std::vector<std::string>;

/// Who ended some waits.
struct Waker {
  std::string symbol;  ///< "[timer]" or "[interrupt]" if no thread did.
  std::string comm;
  std::uint64_t count = 0;
  std::uint64_t total_ns = 0;
  NamedStack stack;  ///< At the longest of them.
};

struct WaitRow {
  std::string symbol;
  perfdata::WaitCause cause{};
  std::uint64_t count = 0;
  std::uint64_t total_ns = 0;
  std::uint64_t p99_ns = 0;
  std::uint64_t max_ns = 0;
  // Of the longest.
  std::string system_call;
  NamedStack stack;
  std::vector<Waker> wakers;  ///< Heaviest first.
};

struct SingleWait {
  Pid pid = no_pid;
  Tid tid = no_tid;
  std::string comm;
  Timestamp start{};
  std::uint64_t duration_ns = 0;
  std::string symbol;
  perfdata::WaitCause cause{};
  NamedStack stack;
  Tid waker_tid = no_tid;
  std::optional<Waker> waker;
};

/// One thread's part in the chain of work and waits that a run could not be shorter than.
struct PathStep {
  store::ThreadTime thread;
  Timestamp start{};  ///< When the path first comes to it.
  std::uint64_t running_ns = 0;
  std::uint64_t runnable_ns = 0;
  std::uint64_t blocked_ns = 0;  ///< On what is no recorded thread.
  std::string blocked_in;        ///< The symbol and cause of its longest such wait.
  perfdata::WaitCause cause{};

  [[nodiscard]] std::uint64_t total_ns() const { return running_ns + runnable_ns + blocked_ns; }
};

struct Waits {
  std::vector<WaitRow> rows;        ///< Heaviest first.
  std::vector<SingleWait> longest;  ///< Longest first.
  store::AllThreadsTime all_threads;
  std::vector<store::ThreadTime> threads;              ///< If asked for.
  std::optional<std::vector<PathStep>> critical_path;  ///< Heaviest first.
  std::optional<std::uint64_t> recording_cost_ns;
  Ledger ledger;
};

/// How a call spent a stretch of its time.
enum class Spent : std::uint8_t { cpu, blocked, runnable };

struct SlowCause {
  Spent kind = Spent::cpu;
  std::string symbol;
  perfdata::WaitCause cause{};
  std::uint64_t slow_ns = 0;   ///< In all the slow calls.
  std::int64_t excess_ns = 0;  ///< Over what as many ordinary calls take.
  std::uint64_t calls = 0;     ///< The slow ones that have it.
  std::vector<Waker> wakers;
};

struct SlowCall {
  Pid pid = no_pid;
  Tid tid = no_tid;
  std::string comm;
  Timestamp start{};
  std::uint64_t duration_ns = 0;
  std::optional<std::size_t> main_cause;  ///< Indexes the causes.
};

struct Stretch {
  Timestamp start{};
  std::uint64_t duration_ns = 0;
  Spent kind = Spent::cpu;
  std::string symbol;
  perfdata::WaitCause cause{};
  std::optional<Waker> waker;
};

struct SlowCalls {
  std::string region;
  std::uint64_t call_count = 0;
  std::uint64_t slow_count = 0;    ///< More than `calls` has, if those are a sample.
  std::uint64_t threshold_ns = 0;  ///< Slow calls take longer.
  double ordinary_mean_ns = 0;
  double slow_mean_ns = 0;
  std::int64_t excess_ns = 0;
  /// Where they spent less than ordinary calls. The excess is the causes, less this, plus what is unexplained.
  std::int64_t saved_ns = 0;
  std::int64_t unexplained_ns = 0;
  std::vector<SlowCause> causes;  ///< Those with an excess, largest first.
  std::vector<SlowCall> calls;    ///< Slowest first.
  std::size_t shown_call = 0;     ///< Whose timeline this is.
  std::vector<Stretch> timeline;
  Ledger ledger;

  [[nodiscard]] bool is_estimate() const { return slow_count != calls.size(); }
};

}  // namespace hodo::profile
