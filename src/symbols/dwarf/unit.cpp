#include "symbols/dwarf/unit.hpp"

namespace hodo::symbols::dwarf {
namespace {

bool is_indexed_address(std::uint32_t form) {
  return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index || (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

}  // namespace

std::optional<UnitHeader> UnitHeader::read(Bytes info, std::uint64_t offset) {
  UnitHeader header{offset};
  auto section = cursor_at(info, offset);
  auto& encoding = header.encoding;
  auto unit = take_unit(section, encoding);
  encoding.version = unit.u16();
  if (encoding.version < 5) {
    header.abbreviations_offset = read_sized(unit, encoding.offset_size);
    encoding.address_size = unit.u8();
  } else {
    const auto type = unit.u8();
    encoding.address_size = unit.u8();
    header.abbreviations_offset = read_sized(unit, encoding.offset_size);
    if (type == DW_UT_skeleton || type == DW_UT_split_compile) header.split_id = unit.u64();
    header.describes_types = type == DW_UT_type || type == DW_UT_split_type;
    if (header.describes_types) unit.skip(sizeof(std::uint64_t) + encoding.offset_size);
  }
  const bool is_known =
      encoding.version >= 2 && encoding.version <= 5 && (encoding.address_size == 4 || encoding.address_size == 8);
  if (!unit.ok() || !is_known) return std::nullopt;
  header.end = info.size() - section.remaining();
  header.first_entry = header.end - unit.remaining();
  return header;
}

Unit::Unit(const Sections& sections, const UnitHeader& header, const Sections* supplement, const Unit* skeleton,
           const Contribution& contribution)
    : sections_{sections},
      supplement_{supplement},
      skeleton_{skeleton},
      header_{header},
      info_{sections[Section::info].first(header.end)},
      abbreviations_{sections.abbreviations(header.abbreviations_offset + contribution.abbrev, header.encoding)} {
  if (skeleton != nullptr) {
    // A split unit states no bases: its tables start right after their headers.
    const std::uint64_t length_size = header.encoding.offset_size == 8 ? 12 : 4;
    strings_base_ = contribution.str_offsets + (header.encoding.version >= 5 ? length_size + 4 : 0);
    range_lists_contribution_ = contribution.rnglists;
    range_lists_base_ = contribution.rnglists + length_size + 8;
  }
  read_root();
  base_address_ = skeleton != nullptr ? skeleton->base_address_ : address(root_.code.low_pc);
}

void Unit::read_root() {
  root_.split_id = header_.split_id;
  auto cursor = entries_at(header_.first_entry);
  if (const auto* entry = begin_entry(cursor)) {
    read_attributes(cursor, *entry, [&](std::uint32_t name, const Value& value) {
      switch (name) {
        case DW_AT_comp_dir: root_.folder = value; break;
        case DW_AT_stmt_list: root_.line_table = value; break;
        case DW_AT_dwo_name:
        case DW_AT_GNU_dwo_name: root_.split_name = value; break;
        case DW_AT_GNU_dwo_id: root_.split_id = value.number; break;
        case DW_AT_addr_base:
        case DW_AT_GNU_addr_base: addresses_base_ = value.number; break;
        case DW_AT_str_offsets_base: strings_base_ = value.number; break;
        case DW_AT_rnglists_base: range_lists_base_ = value.number; break;
        case DW_AT_GNU_ranges_base: split_ranges_base_ = value.number; break;
        default: root_.code.note(name, value);
      }
    });
  }
  if (!cursor.ok()) sections_.note_damage();
}

std::uint64_t Unit::table_entry(Section section, std::uint64_t base, std::uint64_t index, std::size_t size) const {
  auto cursor = cursor_at(sections_[section], base);
  cursor.take(index, size);
  const auto entry = read_sized(cursor, size);
  if (!cursor.ok()) sections_.note_damage();
  return entry;
}

std::string_view Unit::string(const Value& value) const {
  switch (value.form) {
    case DW_FORM_string: return value.text;
    case DW_FORM_strp: return string_at(sections_[Section::str], value.number);
    case DW_FORM_line_strp: return string_at(sections_[Section::line_str], value.number);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
      return supplement_ != nullptr ? string_at((*supplement_)[Section::str], value.number) : std::string_view{};
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
      return string_at(sections_[Section::str],
                       table_entry(Section::str_offsets, strings_base_, value.number, header_.encoding.offset_size));
    default: return {};
  }
}

std::uint64_t Unit::indexed_address(std::uint64_t index) const {
  const auto& owner = skeleton_ != nullptr ? *skeleton_ : *this;
  return owner.table_entry(Section::addr, owner.addresses_base_, index, header_.encoding.address_size);
}

std::uint64_t Unit::address(const Value& value) const {
  return is_indexed_address(value.form) ? indexed_address(value.number) : value.number;
}

void Unit::add_ranges(const CodeAttributes& code, std::vector<AddressRange>& ranges) const {
  if (code.ranges) {
    return header_.encoding.version >= 5 ? add_version_5_ranges(code.ranges, ranges)
                                         : add_version_4_ranges(code.ranges.number, ranges);
  }
  if (!code.low_pc || !code.high_pc) return;
  const auto low = address(code.low_pc);
  const bool is_length = code.high_pc.form != DW_FORM_addr && !is_indexed_address(code.high_pc.form);
  ranges.push_back({low, is_length ? low + code.high_pc.number : address(code.high_pc)});
}

void Unit::add_version_4_ranges(std::uint64_t offset, std::vector<AddressRange>& ranges) const {
  auto cursor = skeleton_ != nullptr
                    ? cursor_at(skeleton_->sections_[Section::ranges], skeleton_->split_ranges_base_ + offset)
                    : cursor_at(sections_[Section::ranges], offset);
  const auto size = header_.encoding.address_size;
  const auto selects_base = size == 8 ? UINT64_MAX : UINT32_MAX;
  for (auto base = base_address_;;) {
    const AddressRange range{read_sized(cursor, size), read_sized(cursor, size)};
    if (range.low == 0 && range.high == 0) break;
    if (range.low == selects_base) {
      base = range.high;
    } else {
      ranges.push_back({base + range.low, base + range.high});
    }
  }
  if (!cursor.ok()) sections_.note_damage();
}

void Unit::add_version_5_ranges(const Value& list, std::vector<AddressRange>& ranges) const {
  const auto offset = list.form == DW_FORM_rnglistx
                          ? range_lists_base_ + table_entry(Section::rnglists, range_lists_base_, list.number,
                                                            header_.encoding.offset_size)
                          : range_lists_contribution_ + list.number;
  auto cursor = cursor_at(sections_[Section::rnglists], offset);
  const auto direct = [&] { return read_sized(cursor, header_.encoding.address_size); };
  const auto indexed = [&] { return indexed_address(cursor.uleb()); };
  const auto with_length = [&](std::uint64_t low) { return AddressRange{low, low + cursor.uleb()}; };
  auto base = base_address_;
  while (const auto kind = cursor.u8()) {
    switch (kind) {
      case DW_RLE_base_address: base = direct(); break;
      case DW_RLE_base_addressx: base = indexed(); break;
      case DW_RLE_offset_pair: ranges.push_back({base + cursor.uleb(), base + cursor.uleb()}); break;
      case DW_RLE_start_end: ranges.push_back({direct(), direct()}); break;
      case DW_RLE_startx_endx: ranges.push_back({indexed(), indexed()}); break;
      case DW_RLE_start_length: ranges.push_back(with_length(direct())); break;
      case DW_RLE_startx_length: ranges.push_back(with_length(indexed())); break;
      default: cursor.fail();
    }
  }
  if (!cursor.ok()) sections_.note_damage();
}

}  // namespace hodo::symbols::dwarf
