#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <vector>

#include "replay/sample_reader.hpp"

namespace hodo::replay {

/// One worker's samples without stacks, summed by event, thread name and place in a module before any is resolved.
/// That costs a sample one prefetched table entry, and needs no symbols until the pass is over.
class alignas(64) PlaceSums {
 public:
  /// Each place falls into one of `shard_count` parts, the same in every worker.
  PlaceSums(const History& history, std::size_t shard_count);

  /// Reads a chunk. Samples in generated or unmapped code have no lasting place, so they go to `sink` at once.
  void add(const perfdata::Recording& recording, const perfdata::Chunk& chunk, SampleReader& reader, SampleSink& sink);

  /// Resolves one part's places, gives their sums to `sink` and frees them. Different parts may go in parallel.
  void deliver(std::size_t shard, SampleReader& reader, SampleSink& sink);

 private:
  struct Key {
    FileOffset offset{};
    const Comm* comm = nullptr;
    ModuleId module{};
    EventId event{};

    bool operator==(const Key&) const = default;
  };
  struct KeyHash {
    std::size_t operator()(const Key& key) const;
  };
  struct Sum {
    Weight weight;
    double squared_periods = 0;
  };
  using Shard = absl::flat_hash_map<Key, Sum, KeyHash>;
  struct Pending {
    Key key;
    std::uint64_t period = 0;
    Shard* shard = nullptr;
  };

  void add_pending();

  std::vector<Shard> shards_;
  std::vector<Mapping> mappings_;  ///< One of each module, by its id.
  const std::vector<Event>* events_ = nullptr;
  std::array<Pending, 32> pending_;
  std::size_t pending_count_ = 0;
};

}  // namespace hodo::replay
