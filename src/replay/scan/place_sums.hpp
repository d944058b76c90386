#pragma once

#include <array>
#include <vector>

#include "replay/resolve/sample_reader.hpp"
#include "replay/scan/place_table.hpp"

namespace hodo::replay {

/// One worker's samples without stacks, summed by event, thread name and place in a module before any is resolved.
/// That costs a sample one prefetched table entry, and needs no symbols until the pass is over.
class alignas(64) PlaceSums {
 public:
  /// Each place falls into one of `shard_count` parts, the same in every worker.
  PlaceSums(const perfdata::Recording& recording, const History& history, std::size_t shard_count);

  /// Reads a chunk. Samples in generated or unmapped code have no lasting place, so they go to `sink` at once.
  void add(const perfdata::Chunk& chunk, SampleReader& reader, SampleSink& sink);

  /// Resolves one part of every worker's places, gives their sums to `sink` and frees them. Different parts may go in
  /// parallel.
  static void deliver(std::span<PlaceSums> workers, std::size_t shard, SampleReader& reader, SampleSink& sink);

 private:
  struct Pending {
    PlaceSum sum;
    std::uint64_t hash = 0;
    PlaceTable* shard = nullptr;
  };

  void add_pending();
  [[nodiscard]] static const Mapping& mapping_of(std::span<const PlaceSums> workers, ModuleId module);

  const perfdata::Recording* recording_;
  std::vector<PlaceTable> shards_;
  std::vector<Mapping> mappings_;  ///< One of each module that was sampled, by its id.
  std::array<Pending, 32> pending_;
  std::size_t pending_count_ = 0;
};

}  // namespace hodo::replay
