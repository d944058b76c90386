#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>

#include "replay/resolve/resolver.hpp"
#include "replay/scan/thread_time.hpp"

namespace hodo::replay {

/// The times for which threads were off their CPUs, from context-switch records.
class Waits {
 public:
  Waits(const perfdata::Recording& recording, const History& history);

  /// Longest-lived first.
  [[nodiscard]] const std::vector<ThreadTime>& threads() const { return threads_; }

  /// Runs `pass` with sinks that also give `sinks` a sample of `event` for each wait, weighing its nanoseconds. A wait
  /// has the stack of the context-switch sample that began it, or else a marker.
  void add_to_pass(const Event& event, std::span<SampleSink* const> sinks, Resolver& first_resolver,
                   const std::function<void(std::span<SampleSink* const>)>& pass);

 private:
  struct Wait {
    Timestamp ran_from{};  ///< When the thread last came onto a CPU.
    Timestamp start{};
    std::uint64_t length_ns = 0;
    Pid pid = no_pid;
    Cpu cpu = no_cpu;
    std::uint32_t region = 0;
    bool has_stack = false;
  };
  struct Life;
  class Attributor;

  void switch_in(Tid tid, Life& life, Timestamp time);
  void end_life(Tid tid, Life& life, Timestamp time);

  const History& history_;
  std::vector<ThreadTime> threads_;
  absl::flat_hash_map<Tid, std::vector<Wait>> waits_;
};

}  // namespace hodo::replay
