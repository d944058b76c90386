#pragma once

#include <deque>
#include <vector>

#include "store/account.hpp"
#include "store/catalog.hpp"
#include "store/sample.hpp"
#include "store/stack_tree.hpp"
#include "store/thread_time.hpp"

namespace hodo::store {

enum class ThreadId : std::uint32_t {};

/// Consecutive samples. Each has its element at the same index of every column.
struct SampleBatch {
  /// Columns never grow past this, so adding a sample copies no others.
  static constexpr std::size_t most_samples = 16'384;

  std::vector<Timestamp> time;
  std::vector<std::uint64_t> period;
  std::vector<perfdata::EventId> event;
  std::vector<ThreadId> thread;
  std::vector<Cpu> cpu;
  std::vector<std::uint32_t> region;
  std::vector<NodeId> stack;  ///< A sample without a stack has its own location as one.

  [[nodiscard]] std::size_t size() const { return time.size(); }
  void reserve() {
    [](auto&... columns) { (columns.reserve(most_samples), ...); }(time, period, event, thread, cpu, region, stack);
  }
};

/// More about a sample that is a wait.
struct TabledWait {
  std::size_t sample = 0;
  perfdata::WaitCause cause = perfdata::WaitCause::unknown;
  TextId symbol{};  ///< The innermost function that is the program's own.
  TextId system_call{};
  Tid waker = no_tid;
  TextId waker_comm{};
  TextId waker_symbol{};  ///< "[timer]" or "[interrupt]" if no thread woke it.
  NodeId waker_stack = root_node;
};

/// A call of a marked region or a probe.
struct TabledCall {
  perfdata::RegionCall call;
  ThreadId thread{};
};

/// Every selected sample in order of time, at 36 bytes each, for readers that need single samples.
struct SampleTable {
  Catalog catalog;
  StackTree stacks;  ///< Of all events. Its weights are not filled.
  std::vector<Thread> threads;
  std::deque<SampleBatch> batches;
  Account account;
  std::vector<std::string> regions;  ///< By the number that samples and calls have.
  std::vector<ThreadTime> thread_times;

  // Each is filled only if it was asked for.
  std::vector<TabledWait> waits;
  std::vector<TabledCall> calls;
  std::vector<std::uint64_t> summed;  ///< Where each row is a sum, how many it stands for.
  /// The samples of tracepoints, and their payloads. Those lie in the recording.
  std::vector<std::pair<std::size_t, Bytes>> payloads;

  [[nodiscard]] std::size_t size() const {
    return batches.empty() ? 0 : (batches.size() - 1) * SampleBatch::most_samples + batches.back().size();
  }
  template <class Value>
  [[nodiscard]] Value at(std::vector<Value> SampleBatch::* column, std::size_t sample) const {
    return (batches[sample / SampleBatch::most_samples].*column)[sample % SampleBatch::most_samples];
  }
  [[nodiscard]] std::string_view region_name(std::uint32_t number) const {
    return number < regions.size() ? std::string_view{regions[number]} : unknown_region_name;
  }
};

}  // namespace hodo::store
