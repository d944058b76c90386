#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "pt/config.hpp"

namespace hodo::pt {

/// A stretch of trace that decodes on its own. The results of a stream's segments, put end to end,
/// equal the result of the whole stream: a segment runs through the PSB+ at `end`, and the next one
/// only takes its state from it, after following the clock silently over one PSB period.
struct Segment {
  std::vector<Bytes> pieces;        ///< Consecutive bytes. The positions below count from their start.
  std::uint64_t stream_offset = 0;  ///< Of the first byte, as reported in events.
  std::size_t begin = 0;
  std::size_t end = 0;
  bool continues = false;  ///< An earlier segment ran up to `begin`.
  Tsc reference = 0;       ///< A TSC from soon after the trace was written, or 0.
};

inline constexpr std::size_t default_segment_size = std::size_t{512} << 10U;

/// Cuts a stream with no loss in it, given as consecutive pieces, at PSBs about `size` bytes apart.
/// It reads only the bytes near the cuts. An empty stream has no segment.
[[nodiscard]] std::vector<Segment> split_stream(std::span<const Bytes> pieces, std::size_t size = default_segment_size,
                                                Tsc reference = 0, std::uint64_t stream_offset = 0);
[[nodiscard]] Segment whole_stream(std::span<const Bytes> pieces, Tsc reference, std::uint64_t stream_offset);
/// Cuts a segment further, one part at a time, so that the caller can give back the pages that each cut has touched.
void for_each_segment(const Segment& whole, std::size_t size, const std::function<void(Segment)>& visit);

/// The segment's bytes in one span, copied into `storage` only if they come in several pieces.
[[nodiscard]] Bytes join_pieces(const Segment& segment, std::vector<std::byte>& storage);

/// The first TSC in the segment, or 0. It usually reads one PSB+.
[[nodiscard]] Tsc first_tsc(const Segment& segment);

struct TimeSpan {
  Tsc first = 0;
  Tsc last = 0;
};

/// The time that the segment covers, from its packets alone.
[[nodiscard]] TimeSpan scan_time(const Segment& segment, const Timing& timing);

}  // namespace hodo::pt
