#include "symbols/dwarf/forms.hpp"

#include <dwarf.h>

namespace hodo::symbols::dwarf {

Cursor take_unit(Cursor& section, Encoding& encoding) {
  const auto length = section.u32();
  const bool is_64_bit = length == DWARF3_LENGTH_64_BIT;
  encoding.offset_size = is_64_bit ? 8 : 4;
  Cursor unit{section.take(is_64_bit ? section.u64() : length)};
  if (!section.ok()) unit.fail();
  return unit;
}

std::optional<std::uint8_t> fixed_size(std::uint32_t form, Encoding encoding) {
  switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const: return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1: return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2: return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3: return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4: return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sup8:
    case DW_FORM_ref_sig8: return 8;
    case DW_FORM_data16: return 16;
    case DW_FORM_addr: return encoding.address_size;
    case DW_FORM_ref_addr: return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt: return encoding.offset_size;
    default: return std::nullopt;
  }
}

Value read_value(Cursor& cursor, std::uint32_t form, Encoding encoding) {
  if (form == DW_FORM_indirect) form = static_cast<std::uint32_t>(cursor.uleb());
  if (const auto size = fixed_size(form, encoding)) return {form, read_sized(cursor, *size)};
  switch (form) {
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index: return {form, cursor.uleb()};
    case DW_FORM_sdata: return {form, static_cast<std::uint64_t>(cursor.sleb())};
    case DW_FORM_string: return {form, 0, cursor.c_string()};
    case DW_FORM_block:
    case DW_FORM_exprloc: cursor.skip(cursor.uleb()); break;
    case DW_FORM_block1: cursor.skip(cursor.u8()); break;
    case DW_FORM_block2: cursor.skip(cursor.u16()); break;
    case DW_FORM_block4: cursor.skip(cursor.u32()); break;
    default: cursor.fail();
  }
  return {form};
}

}  // namespace hodo::symbols::dwarf
