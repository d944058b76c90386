#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/core/bytes.hpp"

// How DWARF encodes values (DWARF 5, section 7.5.6).

namespace hodo::symbols::dwarf {

struct Encoding {
  std::uint16_t version = 0;
  std::uint8_t address_size = 0;
  std::uint8_t offset_size = 0;

  friend auto operator<=>(const Encoding&, const Encoding&) = default;
};

/// An attribute's value, before any table is consulted.
struct Value {
  std::uint32_t form = 0;  ///< 0 if the attribute is absent.
  std::uint64_t number = 0;
  std::string_view text;  ///< Only of DW_FORM_string.

  explicit operator bool() const { return form != 0; }
};

inline std::uint64_t read_sized(Cursor& cursor, std::size_t size) {
  switch (size) {
    case 1: return cursor.u8();
    case 2: return cursor.u16();
    case 3: {
      const std::uint64_t low = cursor.u16();
      return low | std::uint64_t{cursor.u8()} << 16;
    }
    case 4: return cursor.u32();
    case 8: return cursor.u64();
    default: cursor.skip(size); return 0;
  }
}

/// A cursor at `offset`, which has failed if that is past the end.
inline Cursor cursor_at(Bytes bytes, std::uint64_t offset) {
  Cursor cursor{bytes};
  cursor.skip(offset);
  return cursor;
}

/// Takes a unit or table that starts with its length, whose width also tells the size of the offsets in it.
Cursor take_unit(Cursor& section, Encoding& encoding);

/// Nothing if the size varies.
[[nodiscard]] std::optional<std::uint8_t> fixed_size(std::uint32_t form, Encoding encoding);

/// An unknown form fails the cursor.
Value read_value(Cursor& cursor, std::uint32_t form, Encoding encoding);

}  // namespace hodo::symbols::dwarf
