#pragma once

#include <bit>

#include "perfdata/events.hpp"

// Files from big-endian machines. Their records are turned to native order once, so nothing downstream knows.

namespace hodo::perfdata {

static_assert(std::endian::native == std::endian::little);

/// A Cursor whose integers are in the file's byte order.
class FileCursor : public Cursor {
 public:
  FileCursor(Bytes bytes, bool big_endian) : Cursor{bytes}, big_endian_{big_endian} {}

  std::uint16_t u16() { return big_endian_ ? __builtin_bswap16(Cursor::u16()) : Cursor::u16(); }
  std::uint32_t u32() { return big_endian_ ? __builtin_bswap32(Cursor::u32()) : Cursor::u32(); }
  std::uint64_t u64() { return big_endian_ ? __builtin_bswap64(Cursor::u64()) : Cursor::u64(); }
  perf_event_header record_header() { return {u32(), u16(), u16()}; }
  Section section() { return {u64(), u64()}; }
  FileCursor part(std::uint64_t size) { return {take(size), big_endian_}; }

 private:
  bool big_endian_;
};

void swap_attr(std::span<std::byte> attr);

/// Swaps a whole record, header included, in place. The payloads of RAW fields and features stay as they are.
void swap_record(std::span<std::byte> record, const EventList& events);

}  // namespace hodo::perfdata
