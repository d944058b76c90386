#pragma once

#include <absl/container/flat_hash_set.h>

#include "output/export/perfetto/packets.hpp"
#include "output/export/perfetto/perfetto.hpp"

namespace hodo::output::perfetto {

/// Writes samples, given in time order, with their stacks. Each event's counter rises by its samples' periods.
class SampleWriter final : public replay::SampleSink {
 public:
  SampleWriter(Packets& packets, replay::Filter filter, const std::vector<bool>& events)
      : packets_{packets}, filter_{std::move(filter)}, events_{events}, sequences_(events.size()) {}

  void add(const replay::Sample& sample) override;

  [[nodiscard]] std::uint64_t written() const { return written_; }
  [[nodiscard]] std::uint64_t without_time() const { return without_time_; }

 private:
  /// What one event's packets have interned.
  struct Sequence {
    absl::flat_hash_set<replay::ModuleId> modules;
    absl::flat_hash_set<replay::FunctionId> functions;
    /// The tree of stacks: by the caller's node and the function called. A node's number is its stack's id.
    absl::flat_hash_map<std::pair<std::uint32_t, replay::FunctionId>, std::uint32_t> nodes;
    std::vector<bool> stack_written;
    absl::flat_hash_map<Cpu, std::uint64_t> counts;
  };

  [[nodiscard]] std::uint32_t find_stack(Sequence& sequence, const replay::Sample& sample);
  void intern_stack(Sequence& sequence, std::uint32_t stack, Message& packet) const;

  Packets& packets_;
  replay::Filter filter_;
  const std::vector<bool>& events_;
  std::vector<Sequence> sequences_;
  std::vector<const replay::Function*> functions_;  ///< Of the sample in hand, outermost first.
  std::uint64_t written_ = 0;
  std::uint64_t without_time_ = 0;
};

}  // namespace hodo::output::perfetto
