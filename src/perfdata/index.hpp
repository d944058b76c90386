#pragma once

#include <map>

#include "base/io/mapped_file.hpp"
#include "perfdata/container.hpp"

namespace hodo::perfdata {

/// Larger files are taken out of the resident set as they are read.
inline constexpr std::size_t resident_file_limit = 32 << 20;

/// While records are read in the file's order, starts to fetch those that follow this one. The CPU's own prefetcher
/// stops at each page.
[[gnu::always_inline]] inline void read_ahead(const std::byte* record, std::size_t size) {
  constexpr std::size_t line = 64;
  constexpr std::size_t lead = 4096;
  constexpr std::size_t largest_read_whole = 1024;
  // Samples with copied stacks are all of one size.
  if (size > largest_read_whole) return __builtin_prefetch(record + 8 * size);
  for (std::size_t offset = 0; offset < size; offset += line) __builtin_prefetch(record + lead + offset);
}

/// Maps the pages of `part`, as prefetching would not. MADV_POPULATE_READ makes the same faults, and then looks at
/// every page.
inline void fault_in(Bytes part) {
  constexpr std::size_t mapped_by_a_fault = 64 << 10;
  const volatile std::byte* const bytes = part.data();
  for (std::size_t offset = 0; offset < part.size(); offset += mapped_by_a_fault) {
    [[maybe_unused]] const std::byte touched = bytes[offset];
  }
}

/// A run of whole records: the unit of parallel work. Every record's size is its header's.
struct Chunk {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  Timestamp earliest{UINT64_MAX};  ///< Of the records that it is listed for, in the order that EventList gives.
};

/// What one pass over the records finds. Its size follows the side-band records, not the samples or switches.
struct Index {
  std::map<std::uint32_t, std::uint64_t> counts;  ///< By type, for the types that we know.
  std::map<std::uint32_t, std::uint64_t> unknown_counts;
  std::vector<Chunk> chunks;                ///< Those with samples.
  std::vector<Chunk> chunks_with_switches;  ///< Those with samples or context switches.
  /// Every known record but samples, switches and those that only shape the file, in order.
  std::vector<Moment> side_band;
  /// The cookie and the position of each CALLCHAIN_DEFERRED record, in that order.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> deferred_chains;
  std::vector<AuxBuffer> aux_buffers;
  Timestamp first_sample_time{};
  Timestamp last_sample_time{};
  /// Records older than the rounds around them allow.
  std::uint64_t out_of_order = 0;
  /// Lists of mappings that perf cut short.
  std::uint64_t map_timeouts = 0;
  bool has_kernel_samples = false;

  [[nodiscard]] std::uint64_t count(std::uint32_t type) const {
    const auto found = counts.find(type);
    return found == counts.end() ? 0 : found->second;
  }
  [[nodiscard]] std::uint64_t switch_count() const {
    return count(PERF_RECORD_SWITCH) + count(PERF_RECORD_SWITCH_CPU_WIDE);
  }
};

/// Walks `container.data`, which lies in `file` unless that is empty, and adds to the container what pipe-mode records
/// say and any damage. Gives nothing if the data has to be flattened first.
[[nodiscard]] std::optional<Index> build_index(Container& container, const MappedFile& file, unsigned threads);

}  // namespace hodo::perfdata
