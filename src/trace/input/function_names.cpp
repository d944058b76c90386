#include "trace/input/function_names.hpp"

#include "unwind/search_table.hpp"

namespace hodo::trace {
namespace {

std::optional<ElfAddress> unwind_entry_before(const symbols::SectionView& header, ElfAddress address) {
  const auto entry = unwind::SearchTable{header.bytes, header.address}.before(address);
  return entry ? std::optional{entry->function} : std::nullopt;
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

}  // namespace hodo::trace
