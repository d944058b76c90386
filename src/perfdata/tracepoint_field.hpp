#pragma once

#include <linux/perf_event.h>

#include <optional>
#include <vector>

#include "perfdata/tracepoints.hpp"

namespace hodo::perfdata {

/// Where one field lies in a tracepoint's payloads.
struct TracepointField {
  enum class Kind : std::uint8_t {
    number,
    text,
    text_elsewhere,  ///< It holds the offset and length of the text, from the payload's start.
    text_further,    ///< The same, from its own end.
    other,
  };

  std::string_view name;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
  Kind kind = Kind::other;
  bool is_signed = false;
  bool is_address = false;
  bool big_endian = false;

  /// Extended by its sign. Nothing if it lies outside the payload.
  [[nodiscard, gnu::always_inline]] std::optional<std::uint64_t> number(Bytes payload) const {
    const Bytes bytes = slice(payload, offset, size);
    if (bytes.empty() || size > 8) return std::nullopt;
    std::uint64_t value = 0;
    if (size == 4 && !big_endian) {
      value = load<std::uint32_t>(bytes.data());
    } else if (size == 8 && !big_endian) {
      value = load<std::uint64_t>(bytes.data());
    } else {
      for (std::size_t index = 0; index < size; ++index)
        value = value << 8 | std::to_integer<std::uint64_t>(bytes[big_endian ? index : size - 1 - index]);
    }
    const unsigned unused = 64 - 8 * size;
    return is_signed ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value << unused) >> unused) : value;
  }
  [[nodiscard]] std::string_view text(Bytes payload) const;
  /// Many fields hold a kernel address in an unsigned long.
  [[nodiscard]] bool holds_address(std::uint64_t value) const {
    return is_address || (!is_signed && value >> 48 == 0xffff);
  }
};

/// None if the recording does not describe that tracepoint.
[[nodiscard]] std::vector<TracepointField> fields_of(const TracepointFormats& formats, std::uint64_t id);
/// Its numbers and texts, without those that all tracepoints have. None for another kind of event.
[[nodiscard]] std::vector<TracepointField> own_fields_of(const TracepointFormats& formats, const perf_event_attr& attr);
[[nodiscard]] std::optional<TracepointField> field_of(const TracepointFormats& formats, std::uint64_t id,
                                                      std::string_view name);

}  // namespace hodo::perfdata
