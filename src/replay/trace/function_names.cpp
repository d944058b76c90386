#include "replay/trace/function_names.hpp"

namespace hodo::replay {
namespace {

/// The last start at or before `address` in the search table of .eh_frame_hdr.
std::optional<ElfAddress> unwind_entry_before(const symbols::SectionView& header, ElfAddress address) {
  // Version 1, a 4-byte pointer and count, and pairs of 4-byte offsets from the header: what every linker writes.
  constexpr std::uint32_t usual_encodings = 0x3b031b01;
  constexpr std::size_t entry_size = 8;
  Cursor cursor{header.bytes};
  if (cursor.u32() != usual_encodings) return std::nullopt;
  cursor.u32();
  const std::size_t count = cursor.u32();
  const Bytes table = cursor.take(count, entry_size);
  if (!cursor.ok()) return std::nullopt;

  const auto start_of = [&](std::size_t index) {
    return header.address + static_cast<std::uint64_t>(std::int64_t{load<std::int32_t>(&table[index * entry_size])});
  };
  std::size_t low = 0;
  for (std::size_t high = count; low < high;) {
    const std::size_t middle = low + (high - low) / 2;
    if (start_of(middle) <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low == 0 ? std::nullopt : std::optional{start_of(low - 1)};
}

}  // namespace

pt::FunctionName function_in(const symbols::Binary* binary, std::string_view module, pt::Address address,
                             FileOffset offset) {
  const auto elf_address = binary != nullptr ? binary->address_of(offset) : std::nullopt;
  if (!elf_address) return {.module = module};
  const symbols::Symbol* symbol = binary->symbol_at(*elf_address);
  const auto start =
      symbol != nullptr ? ElfAddress{symbol->start} : unwind_entry_before(binary->eh_frame_hdr(), *elf_address);
  if (!start) return {.module = module};
  const std::uint64_t distance = *elf_address - *start;
  return {symbol != nullptr ? symbol->name : "", module, address - distance, raw(offset) - distance};
}

}  // namespace hodo::replay
