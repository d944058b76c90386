#pragma once

#include <deque>
#include <vector>

#include "store/account.hpp"
#include "store/catalog.hpp"
#include "store/stack_tree.hpp"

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
};

/// Every selected sample in order of time, at 36 bytes each, for readers that need single samples.
struct SampleTable {
  Catalog catalog;
  StackTree stacks;  ///< Of all events. Its weights are not filled.
  std::vector<Thread> threads;
  std::deque<SampleBatch> batches;
  Account account;
};

}  // namespace hodo::store
