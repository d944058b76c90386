#include "symbols/elf/elf_symbols.hpp"

#include <elf.h>
#include <lzma.h>

namespace hodo::symbols {
namespace {

bool is_useful_label(const ElfSymbol& symbol, const ElfSection& section) {
  const auto visibility = ELF64_ST_VISIBILITY(symbol.other);
  const bool marks_instruction_set = symbol.name.starts_with('$');  // Arm's and RISC-V's mapping symbols.
  const bool is_code_or_data =
      (section.flags & SHF_EXECINSTR) != 0 || section.name.find("data") != std::string_view::npos;
  return visibility != STV_HIDDEN && visibility != STV_INTERNAL && !marks_instruction_set && is_code_or_data;
}

SymbolTable::Rank rank_of(const ElfSymbol& symbol) {
  if (ELF64_ST_TYPE(symbol.info) == STT_NOTYPE) return SymbolTable::Rank::label;
  switch (ELF64_ST_BIND(symbol.info)) {
    case STB_GLOBAL: return SymbolTable::Rank::global;
    case STB_WEAK: return SymbolTable::Rank::weak;
    default: return SymbolTable::Rank::local;
  }
}

void add_elf_symbol(const ElfFile& file, const ElfSymbol& symbol, std::vector<SymbolTable::Entry>& entries) {
  if (symbol.name.empty() || symbol.section >= SHN_LORESERVE || symbol.section >= file.sections().size()) return;
  const auto& section = file.sections()[symbol.section];
  if ((section.flags & SHF_ALLOC) == 0) return;
  const auto type = ELF64_ST_TYPE(symbol.info);
  const bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
  if (!is_function && type != STT_OBJECT && !(type == STT_NOTYPE && is_useful_label(symbol, section))) return;

  const bool has_thumb_bit = is_function && file.machine() == EM_ARM;
  const auto start = has_thumb_bit ? symbol.value & ~std::uint64_t{1} : symbol.value;
  const auto room = section.contains(start) ? section.address + section.size - start : 0;
  entries.push_back({{start, symbol.size != 0 ? symbol.size : room, symbol.name}, rank_of(symbol), symbol.size == 0});
}

}  // namespace

void add_symbols(const ElfFile& file, std::vector<SymbolTable::Entry>& entries) {
  for (const auto* table : {file.section(".symtab"), file.section(".dynsym")}) {
    if (table == nullptr) continue;
    entries.reserve(entries.size() + table->bytes.size() / sizeof(Elf64_Sym));
    file.for_each_symbol(*table, [&](const ElfSymbol& symbol) { add_elf_symbol(file, symbol, entries); });
  }
}

std::optional<ElfFile> mini_debug_info(const ElfFile& file) {
  constexpr std::uint64_t most_memory = 256 << 20;
  const ElfSection* section = file.section(".gnu_debugdata");
  if (section == nullptr) return std::nullopt;
  const std::uint64_t limit = ElfFile::always_unpacked + ElfFile::max_expansion * section->bytes.size();
  for (std::uint64_t room = 16 * section->bytes.size() + 4096; room / 4 < limit; room *= 4) {
    std::string text(std::min(room, limit), '\0');
    std::uint64_t memory = most_memory;
    std::size_t read = 0;
    std::size_t written = 0;
    const lzma_ret result = lzma_stream_buffer_decode(
        &memory, 0, nullptr, reinterpret_cast<const std::uint8_t*>(section->bytes.data()), &read, section->bytes.size(),
        reinterpret_cast<std::uint8_t*>(text.data()), &written, text.size());
    if (result == LZMA_MEM_ERROR) throw std::bad_alloc{};
    if (result == LZMA_BUF_ERROR) continue;
    text.resize(written);
    return result == LZMA_OK ? ElfFile::parse(Contents::of_text(std::move(text))) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace hodo::symbols
