#include "symbols/dwarf/split_unit.hpp"

namespace hodo::symbols::dwarf {
namespace {

/// Looks a unit up in a package's hash table (DWARF 5, section 7.3.5.3).
std::optional<Contribution> contribution_of(Bytes index, std::uint64_t id) {
  Cursor cursor{index};
  const auto version = cursor.u32();
  const std::uint64_t columns = cursor.u32();
  const std::uint64_t units = cursor.u32();
  const std::uint64_t slots = cursor.u32();
  const auto ids = cursor.take(slots, 8);
  const auto rows = cursor.take(slots, 4);
  Cursor kinds{cursor.take(columns, 4)};
  const auto offsets = cursor.take(units * columns, 4);
  if (!cursor.ok()) return std::nullopt;

  const auto stride = (id >> 32 & (slots - 1)) | 1;
  for (std::uint64_t probe = 0; probe < slots; ++probe) {
    const auto slot = (id + probe * stride) & (slots - 1);
    const auto row = load<std::uint32_t>(&rows[slot * 4]);
    if (row == 0) break;
    if (load<std::uint64_t>(&ids[slot * 8]) != id) continue;
    Contribution contribution;
    for (auto cells = cursor_at(offsets, (row - 1) * columns * 4); !kinds.at_end();) {
      const auto kind = kinds.u32();
      const auto offset = cells.u32();
      if (kind == DW_SECT_INFO) contribution.info = offset;
      if (kind == DW_SECT_ABBREV) contribution.abbrev = offset;
      if (kind == DW_SECT_STR_OFFSETS) contribution.str_offsets = offset;
      if (kind == DW_SECT_RNGLISTS && version >= 5) contribution.rnglists = offset;
    }
    return contribution;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Unit> find_split_unit(const Sections& file, const Unit& skeleton) {
  const auto id = skeleton.root().split_id;
  if (!id) return std::nullopt;
  const auto index = file[Section::cu_index];
  const auto contribution = index.empty() ? Contribution{} : contribution_of(index, *id);
  if (!contribution) return std::nullopt;
  const auto info = file[Section::info];
  for (auto header = UnitHeader::read(info, contribution->info); header; header = UnitHeader::read(info, header->end)) {
    if (header->describes_types) continue;
    if (Unit unit{file, *header, nullptr, &skeleton, *contribution}; unit.root().split_id == id) return unit;
  }
  return std::nullopt;
}

}  // namespace hodo::symbols::dwarf
