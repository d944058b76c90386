// Counting events from inside a program. docs/counters.md is the manual.
//
//   hodo::Counters counters;
//   const int set = counters.add_events("instructions,page-faults");
//   counters.setup(set);
//   counters.start();
//   work();
//   counters.stop();
//   for (const auto& count : counters.total(set).counts) ...
#pragma once

#include <hodo/api.h>

#include <chrono>
#include <cstdint>
#include <hodo/count_status.hpp>
#include <hodo/error.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hodo {

struct EventCount {
  std::string event;  ///< As it was typed.
  CountStatus status = CountStatus::not_scheduled;
  std::uint64_t value = 0;  ///< Scaled up if estimated. It means nothing unless has_value().
  std::uint64_t raw = 0;    ///< What was really counted.
  std::uint64_t time_enabled_ns = 0;
  std::uint64_t time_running_ns = 0;
  double coverage = 0;  ///< The share of the time that was really counted, from 0 to 1.
  double scale = 1;     ///< `value` times this is in `unit`s.
  std::string unit;
  std::string reason;  ///< Why there is no value.

  [[nodiscard]] bool has_value() const { return status == CountStatus::counted || status == CountStatus::estimated; }
};

struct MetricResult {
  std::string name;
  std::optional<double> value;  ///< Nothing if an operand is missing or a divisor is 0.
  double coverage = 0;          ///< The least of its operands'.
  bool out_of_range = false;
  std::string unit;
  std::string reason;  ///< Why there is no value.
};

struct Measurement {
  std::uint64_t time_ns = 0;  ///< For how long the set was started, which is the `time` of its metrics.
  std::vector<EventCount> counts;
  std::vector<MetricResult> metrics;
  std::vector<Warning> warnings;
};

/// Several sets of events, of which one is active at a time. Calls out of order throw Error and change nothing.
/// Any thread may make any call, but none may overlap with peek(). The child of a fork() may only destroy it.
class HODO_API Counters {
 public:
  enum class Scope {
    this_thread,            ///< The thread that makes the object.
    with_children,          ///< It, and the threads and processes that it starts after setup().
    threads,                ///< The threads whose ids are given, in any process.
    cpus,                   ///< Everything that runs on the given CPUs, or on all if none is given. Needs privilege.
    threads_with_children,  ///< As `threads`, and what those start after setup().
  };
  enum class State { none, set_up, started };

  explicit Counters(Scope scope = Scope::this_thread, std::vector<int> ids = {});
  Counters(Counters&& other) noexcept;
  Counters& operator=(Counters&& other) noexcept;
  ~Counters();

  /// These add a set and return its number, counting from 0. They take what `hodo stat` takes after -e and -M.
  int add_events(std::string_view list);
  int add_group(std::string_view name_or_path);

  /// Opens a set and makes it the active one. No set may be started.
  void setup(int set);
  void start();
  /// Ends an interval and begins the next.
  void read();
  /// Ends an interval, and leaves the set ready to start again.
  void stop();
  /// Makes another set the active one, and starts it if the earlier one was started.
  void switch_to(int set);
  /// While started, a thread of the library moves on to the next set this often. Zero turns that off.
  void rotate_every(std::chrono::nanoseconds period);

  [[nodiscard]] State state(int set) const;
  [[nodiscard]] std::optional<int> active_set() const;
  /// The threads or CPUs that are measured.
  [[nodiscard]] std::vector<int> ids() const;

  /// The set's latest interval, or the sum of all its intervals; for one of ids(), or for all together.
  /// Time in which another set was active is not made up for.
  [[nodiscard]] Measurement last(int set, std::optional<int> id = {}) const;
  [[nodiscard]] Measurement total(int set, std::optional<int> id = {}) const;

  /// The raw count so far of each event in the started set, for taking differences; it ends no interval. A thread
  /// that measures only itself reads hardware counters with no system call. Returns false unless every value is exact:
  /// one may be multiplexed or unsupported, no set may be started, or `values` may be too short.
  [[nodiscard]] bool peek(std::span<std::uint64_t> values) const noexcept;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace hodo
