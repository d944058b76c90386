#include "symbols/kernel/kernel_excerpt.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/core/hash_map.hpp"
#include "symbols/kernel/kernel_symbols.hpp"

namespace hodo::symbols {

std::vector<std::string> kernel_excerpt(const Contents& kallsyms, std::span<const std::uint64_t> addresses) {
  const KernelSymbols whole{kallsyms};
  HashSet<std::uint64_t> starts;
  HashSet<std::uint64_t> ends;
  const auto keep = [&](const Symbol* symbol) {
    if (symbol == nullptr) return;
    starts.insert(symbol->start);
    ends.insert(symbol->start + symbol->size);
  };
  // These tell where the kernel was loaded.
  for (const char* name : {"_text", "_stext"}) {
    if (const Symbol* symbol = whole.symbol_named(name)) keep(whole.symbol_at(symbol->start));
  }
  for (const std::uint64_t address : addresses) {
    keep(whole.symbol_at(address));
    keep(whole.symbol_at(address - 1));
  }
  std::vector<std::string> lines;
  for (KallsymsReader reader{as_text(kallsyms.bytes)}; const KallsymsLine* line = reader.next();) {
    if (!starts.contains(line->address)) continue;
    lines.push_back(fmt::format("{:016x} {} {}", line->address, line->type, line->name));
    if (!line->module.empty()) lines.back() += fmt::format(" [{}]", line->module);
  }
  for (const std::uint64_t end : ends) {
    if (!starts.contains(end)) lines.push_back(fmt::format("{:016x} {} end", end, KallsymsLine::end_of_last));
  }
  std::ranges::stable_sort(lines, {}, [](const std::string& line) { return std::string_view{line}.substr(0, 16); });
  return lines;
}

}  // namespace hodo::symbols
