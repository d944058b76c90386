#include "symbols/dwarf/unit_list.hpp"

#include <algorithm>

namespace hodo::symbols::dwarf {
namespace {

std::vector<UnitHeader> read_unit_headers(const Sections& sections) {
  const auto info = sections[Section::info];
  std::vector<UnitHeader> headers;
  std::uint64_t offset = 0;
  while (const auto header = UnitHeader::read(info, offset)) {
    headers.push_back(*header);
    offset = header->end;
  }
  if (offset != info.size()) sections.note_damage();
  return headers;
}

/// Calls `visit(unit offset, range)` for all of .debug_aranges.
template <class Visit>
void read_address_index(Cursor section, Visit visit) {
  while (!section.at_end()) {
    Encoding encoding;
    auto set = take_unit(section, encoding);
    set.skip(2);  // The version.
    const auto unit_offset = read_sized(set, encoding.offset_size);
    const std::size_t size = set.u8();
    if (set.u8() != 0 || (size != 4 && size != 8)) continue;
    const std::size_t header_size = encoding.offset_size == 8 ? 24 : 12;
    set.skip(-header_size % (2 * size));
    // Dropped functions look like the closing pair of zeros, so the set is read to its end.
    while (set.remaining() >= 2 * size) {
      const auto low = read_sized(set, size);
      visit(unit_offset, AddressRange{low, low + read_sized(set, size)});
    }
  }
}

}  // namespace

UnitList::UnitList(const Sections& sections, const Sections* supplement)
    : sections_{sections}, supplement_{supplement}, headers_{read_unit_headers(sections)}, units_(headers_.size()) {}

const Unit& UnitList::operator[](std::size_t index) const {
  return *units_[index].get([&] { return std::make_unique<Unit>(sections_, headers_[index], supplement_); });
}

std::optional<std::size_t> UnitList::index_at(std::uint64_t offset) const {
  const auto found = std::partition_point(headers_.begin(), headers_.end(),
                                          [&](const UnitHeader& header) { return header.end <= offset; });
  if (found == headers_.end()) return std::nullopt;
  return found - headers_.begin();
}

RangeMap UnitList::map_addresses(std::uint64_t code_start) const {
  std::vector<RangeMap::Item> items;
  const auto add = [&](std::size_t index, AddressRange range) {
    if (range.low >= code_start && range.low < range.high)
      items.push_back({range, static_cast<std::uint32_t>(reversed(index))});
  };
  // gcc writes an index, which saves opening each unit. clang does not, and one binary may hold the work of both.
  std::vector<bool> is_indexed(size());
  read_address_index(Cursor{sections_[Section::aranges]}, [&](std::uint64_t offset, AddressRange range) {
    const auto index = index_at(offset);
    if (!index) return;
    is_indexed[*index] = true;
    add(*index, range);
  });
  std::vector<AddressRange> ranges;
  for (std::size_t index = 0; index < size(); ++index) {
    if (is_indexed[index] || headers_[index].describes_types) continue;
    const auto& unit = (*this)[index];
    ranges.clear();
    unit.add_ranges(unit.root().code, ranges);
    for (const auto& range : ranges) add(index, range);
  }
  return RangeMap{std::move(items)};
}

}  // namespace hodo::symbols::dwarf
