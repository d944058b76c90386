#include "symbols/kernel_symbols.hpp"

#include <algorithm>
#include <array>

#include "base/huge_pages.hpp"
#include "base/text.hpp"

namespace hodo::symbols {
namespace {

constexpr std::uint64_t kernel_page_size = 4096;

struct KallsymsLine {
  std::uint64_t address = 0;
  char type = 0;
  std::string_view name;
  std::string_view module;
};

constexpr std::uint8_t not_hex = 0xff;
constexpr auto hex_digit_values = [] {
  std::array<std::uint8_t, 256> values{};
  values.fill(not_hex);
  for (std::uint8_t digit = 0; digit < 16; ++digit) {
    values[static_cast<unsigned char>("0123456789abcdef"[digit])] = digit;
    values[static_cast<unsigned char>("0123456789ABCDEF"[digit])] = digit;
  }
  return values;
}();

/// "ffffffffc0a01000 t ext4_read\t[ext4]"
std::optional<KallsymsLine> parse_kallsyms_line(std::string_view text) {
  const auto is_blank = [&](std::size_t at) { return at < text.size() && (text[at] == ' ' || text[at] == '\t'); };
  KallsymsLine line;
  std::size_t at = 0;
  while (is_blank(at)) ++at;
  for (; at < text.size(); ++at) {
    const auto digit = hex_digit_values[static_cast<unsigned char>(text[at])];
    if (digit == not_hex) break;
    line.address = line.address << 4 | digit;
  }
  if (!is_blank(at)) return std::nullopt;
  while (is_blank(at)) ++at;
  if (!is_blank(at + 1)) return std::nullopt;
  line.type = text[at++];
  while (is_blank(at)) ++at;
  line.name = text.substr(at);
  if (!line.name.empty() && line.name.back() <= ' ') line.name = trim(line.name);
  if (const auto bracket = line.name.ends_with(']') ? line.name.rfind('[') : std::string_view::npos;
      bracket != std::string_view::npos) {
    line.module = line.name.substr(bracket + 1, line.name.size() - bracket - 2);
    line.name = trim(line.name.substr(0, bracket));
  }
  if (line.address == 0 || line.name.empty() || line.name.starts_with('$')) return std::nullopt;
  return line;
}

bool is_kernel_code(char type) { return type == 't' || type == 'T' || type == 'w' || type == 'W'; }
bool is_kernel_data(char type) { return type == 'd' || type == 'D' || type == 'b' || type == 'B'; }

/// "[snd_hda]" and "/lib/modules/6.1/snd-hda.ko.xz" are both "snd_hda".
std::string module_name_of(std::string_view mapping) {
  auto stem = base_name(mapping);
  stem = stem.starts_with('[') ? stem.substr(1, stem.size() - 2) : stem.substr(0, stem.find(".ko"));
  std::string name{stem};
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

}  // namespace

KernelSymbols::KernelSymbols(Contents kallsyms, const Binary* vmlinux) : text_{std::move(kallsyms)}, vmlinux_{vmlinux} {
  // kallsyms has no sizes. No function is this long, so what lies further beyond a symbol is not part of it.
  constexpr std::uint64_t longest_function = 1 << 20;
  constexpr std::size_t shortest_usual_line = 32;
  auto text = as_text(text_.bytes);
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::vector<SymbolTable::Entry> entries;
  entries.reserve(text.size() / shortest_usual_line);
  prefer_huge_pages(entries.data(), entries.capacity() * sizeof(SymbolTable::Entry));
  while (!text.empty()) {
    const auto size = std::min(text.find('\n'), text.size());
    const auto line = parse_kallsyms_line(text.substr(0, size));
    text.remove_prefix(std::min(size + 1, text.size()));
    if (!line || !(is_kernel_code(line->type) || is_kernel_data(line->type))) continue;
    const bool ends_text = line->name == "_etext" || line->name == "_einittext";
    entries.push_back({{line->address, ends_text ? kernel_page_size : longest_function, line->name},
                       SymbolTable::Rank::global,
                       true});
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
