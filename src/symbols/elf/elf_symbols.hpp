#pragma once

#include <deque>
#include <string>

#include "symbols/elf/elf_file.hpp"
#include "symbols/symbol_table.hpp"

namespace hodo::symbols {

/// The functions, variables and labels in the file's .symtab and .dynsym.
void add_symbols(const ElfFile& file, std::vector<SymbolTable::Entry>& entries);
/// The small ELF file of symbols that some distributions keep, compressed with xz, in .gnu_debugdata.
[[nodiscard]] std::optional<ElfFile> mini_debug_info(const ElfFile& file);

/// The stubs through which a binary calls other libraries, named as "malloc@plt".
struct PltSymbols {
  std::deque<std::string> names;
  SymbolTable table;
};

[[nodiscard]] bool is_plt(const ElfSection& section);
/// `symbols` names the resolvers of indirect functions.
[[nodiscard]] PltSymbols read_plt_symbols(const ElfFile& file, const SymbolTable& symbols);

}  // namespace hodo::symbols
