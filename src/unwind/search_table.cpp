#include "unwind/search_table.hpp"

#include <dwarf.h>

#include <array>

#include "unwind/entries.hpp"

namespace hodo::unwind {

SearchTable::SearchTable(Bytes eh_frame_hdr, ElfAddress address) : base_{address} {
  Cursor cursor{eh_frame_hdr};
  const auto [version, pointer_form, count_form, table_form] = cursor.read<std::array<std::uint8_t, 4>>();
  if (version != 1 || count_form != DW_EH_PE_udata4 || table_form != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) return;
  read_encoded(cursor, pointer_form);
  pairs_ = cursor.take(cursor.u32(), 8);
}

std::optional<SearchTable::Entry> SearchTable::before(ElfAddress address) const {
  const auto cell = [&](std::size_t index) {
    return base_ + static_cast<std::uint64_t>(load<std::int32_t>(pairs_.data() + 4 * index));
  };
  if (empty() || cell(0) > address) return std::nullopt;
  std::size_t first = 0;
  for (std::size_t count = pairs_.size() / 8; count > 1; count -= count / 2) {
    if (cell(2 * (first + count / 2)) <= address) first += count / 2;
  }
  return Entry{cell(2 * first), cell(2 * first + 1)};
}

}  // namespace hodo::unwind
