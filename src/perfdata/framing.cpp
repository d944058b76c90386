#include "perfdata/framing.hpp"

#include <fmt/format.h>

#include "perfdata/byte_order.hpp"

namespace hodo::perfdata {
namespace {

/// simpleperf's own records keep the upper half of their size in the misc field.
bool is_simpleperf_type(std::uint32_t type) { return type > 32768 && type < 32768 + 64; }

bool is_known(const perf_event_header& header) { return !record_name(header.type).empty(); }

/// Stricter than reading needs to be, as the bytes are suspect.
bool looks_genuine(const perf_event_header& header) {
  constexpr std::uint16_t unused_misc_bits = 0x0FF8;
  return is_known(header) && (header.misc & unused_misc_bits) == 0 &&
         (header.type >= record_type::attr || (header.size % 4 == 0 && header.size > sizeof header));
}

}  // namespace

Framer::Extent Framer::measure(Bytes bytes, bool big_endian, bool pipe_mode) {
  FileCursor cursor{bytes, big_endian};
  Extent extent{cursor.record_header()};
  const auto type = extent.header.type;
  extent.record_size = extent.header.size + (is_simpleperf_type(type) ? std::size_t{extent.header.misc} << 16 : 0);
  if (type == 0 || extent.record_size < sizeof extent.header || extent.record_size > bytes.size()) return extent;
  std::uint64_t payload = 0;
  if (type == record_type::auxtrace && extent.record_size == auxtrace_record_size) payload = cursor.u64();
  if (type == record_type::tracing_data && pipe_mode) payload = (cursor.u32() + 7ULL) & ~7ULL;
  if (payload <= bytes.size() - extent.record_size) extent.size = extent.record_size + payload;
  return extent;
}

Framer::Extent Framer::measure(std::size_t position) const {
  return measure(stream_.subspan(position), big_endian_, pipe_);
}

Framer::Extent Framer::at(std::size_t position) const {
  const Extent extent = measure(position);
  // Any bytes look like a record of an unknown type. Believe one that has a small type number or leads to a known one.
  constexpr int look_ahead = 16;
  Extent next = extent;
  for (int i = 0; i < look_ahead && next.size != 0; ++i) {
    position += next.size;
    if (is_known(next.header) || position == stream_.size()) return extent;
    const bool small_type = next.header.type <= UINT16_MAX;
    next = measure(position);
    if (small_type && (is_known(next.header) || stream_.size() - position < sizeof next.header)) return extent;
  }
  return next.size != 0 && extent.header.type <= UINT16_MAX ? extent : Extent{extent.header};
}

bool Framer::starts_run(std::size_t position) const {
  constexpr int run_length = 6;
  for (int i = 0; i < run_length && position < stream_.size(); ++i) {
    const Extent extent = measure(position);
    if (extent.size == 0 || !looks_genuine(extent.header)) return false;
    position += extent.size;
  }
  return true;
}

Damage Framer::skip_damage(std::size_t position) const {
  const auto header = measure(position).header;
  const std::size_t left = stream_.size() - position;
  std::size_t next = position + 1;
  while (next < stream_.size() && !starts_run(next)) ++next;
  const bool cut =
      next == stream_.size() && (left < sizeof header || (is_known(header) && header.size >= sizeof header));
  return {position, next - position,
          cut ? "the last record is cut short"
              : fmt::format("there is no valid record (type {}, size {})", header.type, header.size)};
}

}  // namespace hodo::perfdata
