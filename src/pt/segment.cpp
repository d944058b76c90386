#include "pt/segment.hpp"

#include <algorithm>

#include "base/core/arithmetic.hpp"
#include "pt/clock.hpp"
#include "pt/packet.hpp"

namespace hodo::pt {
namespace {

/// Room after a cut for the PSB+ there, and for the packets that decide whether its FUP counts.
constexpr std::size_t seam_lookahead = 2048;

/// Consecutive pieces, addressed as one.
class PieceIndex {
 public:
  explicit PieceIndex(std::span<const Bytes> pieces) : pieces_{pieces} {
    for (const Bytes piece : pieces) starts_.push_back(starts_.back() + piece.size());
  }

  [[nodiscard]] std::size_t size() const { return starts_.back(); }

  /// Passes over a PSB that is split between pieces or ends one; any other will do for a cut.
  [[nodiscard]] std::size_t find_psb(std::size_t from) const {
    for (std::size_t i = piece_at(from); i < pieces_.size(); ++i) {
      const std::size_t found = pt::find_psb(pieces_[i], less_by(from, starts_[i]));
      if (found + psb_size + 2 <= pieces_[i].size()) return starts_[i] + found;
    }
    return size();
  }

  [[nodiscard]] std::vector<Bytes> range(std::size_t from, std::size_t to) const {
    std::vector<Bytes> result;
    for (std::size_t i = piece_at(from); i < pieces_.size() && starts_[i] < to; ++i) {
      const std::size_t first = std::max(from, starts_[i]);
      const std::size_t last = std::min(to, starts_[i + 1]);
      if (first < last) result.push_back(pieces_[i].subspan(first - starts_[i], last - first));
    }
    return result;
  }

 private:
  [[nodiscard]] std::size_t piece_at(std::size_t position) const {
    return static_cast<std::size_t>(std::upper_bound(starts_.begin(), starts_.end(), position) - starts_.begin()) - 1;
  }

  std::span<const Bytes> pieces_;
  std::vector<std::size_t> starts_{0};
};

/// The first TSC in `bytes` from the PSB at or after `from`, or 0.
Tsc first_tsc_in(Bytes bytes, std::size_t from, Tsc reference) {
  PacketReader reader{bytes, find_psb(bytes, from)};
  for (Packet packet = reader.next(); packet.type != PacketType::end; packet = reader.next_after_padding()) {
    if (packet.type == PacketType::tsc) return widen_tsc(packet.payload, reference);
    // A PSB+ without a TSC means that the trace has none.
    if (packet.type == PacketType::psbend) break;
    if (packet.type == PacketType::bad) reader.seek(find_psb(bytes, reader.position()));
  }
  return 0;
}

}  // namespace

Segment whole_stream(std::span<const Bytes> pieces, Tsc reference, std::uint64_t stream_offset) {
  return {.pieces = {pieces.begin(), pieces.end()},
          .stream_offset = stream_offset,
          .end = PieceIndex{pieces}.size(),
          .reference = reference};
}

std::vector<Segment> split_stream(std::span<const Bytes> pieces, std::size_t size, Tsc reference,
                                  std::uint64_t stream_offset) {
  std::vector<Segment> segments;
  for_each_segment(whole_stream(pieces, reference, stream_offset), size,
                   [&](Segment segment) { segments.push_back(std::move(segment)); });
  return segments;
}

void for_each_segment(const Segment& whole, std::size_t size, const std::function<void(Segment)>& visit) {
  const PieceIndex stream{whole.pieces};
  std::size_t lead = 0;
  for (std::size_t begin = whole.begin; begin < whole.end;) {
    const std::size_t next_lead = size < whole.end - begin ? stream.find_psb(begin + size) : stream.size();
    const std::size_t end = std::min(stream.find_psb(next_lead + psb_size), whole.end);
    visit({.pieces = stream.range(lead, end + seam_lookahead),
           .stream_offset = whole.stream_offset + lead,
           .begin = begin - lead,
           .end = end - lead,
           .continues = whole.continues || begin != whole.begin,
           .reference = whole.reference});
    lead = next_lead;
    begin = end;
  }
}

Bytes join_pieces(const Segment& segment, std::vector<std::byte>& storage) {
  if (segment.pieces.size() == 1) return segment.pieces.front();
  storage.clear();
  storage.reserve(PieceIndex{segment.pieces}.size());
  for (const Bytes piece : segment.pieces) storage.insert(storage.end(), piece.begin(), piece.end());
  return storage;
}

Tsc first_tsc(const Segment& segment) {
  if (segment.pieces.empty()) return 0;
  if (const Tsc tsc = first_tsc_in(segment.pieces.front(), segment.begin, segment.reference); tsc != 0) return tsc;
  std::vector<std::byte> storage;
  return first_tsc_in(join_pieces(segment, storage), segment.begin, segment.reference);
}

TimeSpan scan_time(const Segment& segment, const Timing& timing) {
  std::vector<std::byte> storage;
  const Bytes bytes = join_pieces(segment, storage);
  Clock clock{timing, segment.reference};
  TimeSpan span;
  bool after_cyc = false;
  for (PacketReader reader{bytes, find_psb(bytes, segment.begin)}; reader.position() < segment.end;) {
    const Packet packet = reader.next_after_padding();
    if (packet.type == PacketType::end) break;
    if (packet.type == PacketType::bad) reader.seek(find_psb(bytes, reader.position()));
    if (packet.is_timing()) clock.advance(packet, after_cyc, reader);
    if (span.first == 0) span.first = clock.now();
    after_cyc = packet.type == PacketType::cyc;
  }
  span.last = clock.now();
  return span;
}

}  // namespace hodo::pt
