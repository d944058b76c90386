#include "symbols/kernel/kernel_symbols.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/core/error.hpp"
#include "base/core/huge_pages.hpp"
#include "base/text/display.hpp"
#include "base/text/text.hpp"

namespace hodo::symbols {
namespace {

constexpr std::uint64_t kernel_page_size = 4096;
/// A distribution's kernel has a tenth of this.
constexpr std::size_t max_kernel_symbols = 3'000'000;

bool is_kernel_code(char type) { return type == 't' || type == 'T' || type == 'w' || type == 'W'; }
bool is_kernel_data(char type) { return type == 'd' || type == 'D' || type == 'b' || type == 'B'; }

/// Hidden addresses read as zero, and Arm's names that start with '$' only mark the instruction set.
bool names_a_place(const KallsymsLine& line) {
  return line.address != 0 && !line.name.starts_with('$') && (is_kernel_code(line.type) || is_kernel_data(line.type));
}

/// "[snd_hda]" and "/lib/modules/6.1/snd-hda.ko.xz" are both "snd_hda".
std::string module_name_of(std::string_view mapping) {
  auto stem = base_name(mapping);
  stem = stem.starts_with('[') ? stem.substr(1, stem.size() - 2) : stem.substr(0, stem.find(".ko"));
  std::string name{stem};
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

}  // namespace

KernelSymbols::KernelSymbols(Contents kallsyms, const Binary* vmlinux)
    : text_{std::move(kallsyms)}, lines_{as_text(text_.bytes)}, vmlinux_{vmlinux} {
  // kallsyms has no sizes. No function is this long, so what lies further beyond a symbol is not part of it.
  constexpr std::uint64_t longest_function = 1 << 20;
  constexpr std::size_t shortest_usual_line = 32;
  std::vector<SymbolTable::Entry> entries;
  entries.reserve(std::min(text_.bytes.size() / shortest_usual_line, max_kernel_symbols));
  prefer_huge_pages(entries.data(), entries.capacity() * sizeof(SymbolTable::Entry));
  while (const KallsymsLine* line = lines_.next()) {
    if (line->type == KallsymsLine::end_of_last && !entries.empty())
      entries.back().size = std::min(entries.back().size, line->address - entries.back().start);
    if (!names_a_place(*line)) continue;
    if (entries.size() == max_kernel_symbols) {
      throw Error{fmt::format("cannot read '{}'", text_.origin),
                  fmt::format("it has more than the limit of {}", counted(max_kernel_symbols, "symbol")),
                  "check that it is a copy of /proc/kallsyms"};
    }
    const bool ends_text = line->name == "_etext" || line->name == "_einittext";
    SymbolTable::Entry& entry = entries.emplace_back();
    entry.start = line->address;
    entry.size = ends_text ? kernel_page_size : longest_function;
    entry.name = line->name;
    entry.open_ended = true;
    if (line->module.empty() || !is_kernel_code(line->type)) continue;
    auto& start = module_starts_.try_emplace(line->module, line->address).first->second;
    start = std::min(start, line->address);
  }
  table_ = SymbolTable{std::move(entries)};

  if (vmlinux_ == nullptr || table_.entries().empty()) return;
  const auto* running = symbol_named("_stext");
  const auto linked = vmlinux_->symbols_named("_stext");
  if (running == nullptr || linked.empty()) {
    vmlinux_ = nullptr;
  } else {
    vmlinux_slide_ = linked[0]->start - running->start;
  }
}

void KernelSymbols::add_warnings(Ledger& ledger) const {
  if (lines_.malformed_lines() == 0) return;
  ledger.add(
      {"kallsyms-damaged",
       "'{subject}' has {count:line} not of the form 'ADDRESS TYPE name' (the first is line {detail}), so a "
       "function may get the name of the one before it",
       "copy /proc/kallsyms again, unchanged",
       {text_.origin, lines_.malformed_lines(), lines_.line_count(), std::to_string(lines_.first_malformed_line())}});
}

std::uint64_t KernelSymbols::slide(std::string_view reference, RuntimeAddress recorded) const {
  const auto* symbol = raw(recorded) == 0 || reference.empty() ? nullptr : symbol_named(reference);
  return symbol == nullptr ? 0 : symbol->start - raw(recorded);
}

std::optional<std::uint64_t> KernelSymbols::module_slide(std::string_view module, RuntimeAddress start,
                                                         std::uint64_t size) const {
  const auto found = module_starts_.find(module_name_of(module));
  if (found == module_starts_.end()) return std::nullopt;
  const bool is_where_it_was = found->second - raw(start) < size;
  // A module's code starts a page, with a function or a little padding before one.
  return is_where_it_was ? 0 : found->second / kernel_page_size * kernel_page_size - raw(start);
}

const Symbol* KernelSymbols::symbol_at(std::uint64_t address) const {
  if (vmlinux_ != nullptr && table_.entries().empty()) return vmlinux_->symbol_at(ElfAddress{address});
  return table_.at(address);
}

const Symbol* KernelSymbols::symbol_named(std::string_view name) const {
  if (vmlinux_ != nullptr && table_.entries().empty()) {
    const auto found = vmlinux_->symbols_named(name);
    return found.empty() ? nullptr : found[0];
  }
  const auto entries = table_.entries();
  const auto found =
      std::find_if(entries.begin(), entries.end(), [&](const Symbol& entry) { return entry.name == name; });
  return found == entries.end() ? nullptr : &*found;
}

}  // namespace hodo::symbols
