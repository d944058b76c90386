#include "trace/input/filter_symbols.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "symbols/kernel/kallsyms.hpp"
#include "symbols/library.hpp"
#include "symbols/locate/this_machine.hpp"

namespace hodo::trace {
namespace {

std::vector<pt::FilterSymbol> filter_symbols_in_kernel(std::string_view name) {
  const auto listing = symbols::running_kallsyms();
  if (!listing) {
    throw Error{fmt::format("cannot look for '{}' in the kernel", name), "/proc/kallsyms hides its addresses",
                "run as root; for a program's symbol, name its file: 'filter SYMBOL @ FILE'"};
  }
  const symbols::KernelSymbols kernel{*listing};
  if (name == "*") {
    const symbols::Symbol* first = kernel.symbol_named("_stext");
    const symbols::Symbol* last = kernel.symbol_named("_etext");
    if (first == nullptr || last == nullptr) return {};
    return {{first->start, last->start - first->start}};
  }
  // Only the listing has every namesake, and tells the global one.
  std::vector<pt::FilterSymbol> found;
  for (symbols::KallsymsReader lines{as_text(listing->bytes)}; const auto* entry = lines.next();) {
    if (entry->name != name) continue;
    const symbols::Symbol* symbol = kernel.symbol_at(entry->address);
    if (symbol != nullptr) found.push_back({symbol->start, symbol->size, entry->type == 'T'});
  }
  return found;
}

std::vector<pt::FilterSymbol> filter_symbols_in_file(const std::string& path, std::string_view name) {
  symbols::Library library;
  std::error_code ignored;
  const auto [binary, problem] = library.open({.path = std::filesystem::absolute(path, ignored)});
  if (binary == nullptr) {
    throw Error{fmt::format("cannot look for '{}' in '{}'", name, path), std::string{symbols::cause_of(problem)}};
  }
  if (name == "*") return {{0, binary->bytes_at(FileOffset{0}).size()}};
  std::vector<pt::FilterSymbol> found;
  for (const symbols::Symbol* symbol : binary->symbols_named(name)) {
    const auto offset = binary->offset_of(ElfAddress{symbol->start});
    if (!offset || (!found.empty() && found.back().start == raw(*offset))) continue;
    const auto rank = static_cast<const symbols::SymbolTable::Entry*>(symbol)->rank;
    found.push_back({raw(*offset), symbol->size, rank == symbols::SymbolTable::Rank::global});
  }
  return found;
}

}  // namespace

std::vector<pt::FilterSymbol> find_filter_symbols(std::string_view file, std::string_view name) {
  return file.empty() ? filter_symbols_in_kernel(name) : filter_symbols_in_file(std::string{file}, name);
}

}  // namespace hodo::trace
