#include <elf.h>

#include <algorithm>
#include <unordered_map>

#include "symbols/elf/elf_symbols.hpp"

namespace hodo::symbols {
namespace {

/// The slot of the global offset table through which an x86-64 stub jumps. Linkers put various prefixes, and mold a
/// move, before the `jmp *slot(%rip)`.
std::optional<std::uint64_t> slot_of_x86_stub(Bytes stub, std::uint64_t address) {
  constexpr std::string_view end_branch = "\xf3\x0f\x1e\xfa";
  constexpr std::string_view move_to_r11 = "\x41\xbb";
  constexpr std::string_view bound_prefix = "\xf2";
  constexpr std::string_view indirect_jump = "\xff\x25";
  Cursor code{stub};
  const auto accept = [&](std::string_view opcode) {
    return as_text(code.rest()).starts_with(opcode) && !code.take(opcode.size()).empty();
  };
  accept(end_branch);
  if (accept(move_to_r11)) code.skip(4);
  accept(bound_prefix);
  if (!accept(indirect_jump)) return std::nullopt;
  const std::int64_t distance = code.read<std::int32_t>();
  return address + (stub.size() - code.remaining()) + static_cast<std::uint64_t>(distance);
}

std::uint64_t x86_stub_size(const ElfSection& section) {
  // In .plt.got, a bare jump is padded to 8 bytes only.
  const bool is_bare = section.size == 8 || slot_of_x86_stub(slice(section.bytes, 8, 8), 0);
  return section.name != ".plt" && is_bare ? 8 : 16;
}

std::optional<std::uint64_t> plt_header_size(std::uint16_t machine) {
  switch (machine) {
    case EM_386: return 16;
    case EM_ARM: return 20;
    case EM_AARCH64:
    case EM_RISCV:
    case EM_S390: return 32;
    default: return std::nullopt;
  }
}

class PltNamer {
 public:
  PltNamer(const ElfFile& file, const SymbolTable& symbols) : file_{file}, symbols_{symbols} {}

  PltSymbols name_all() && {
    for (const auto& section : file_.sections()) {
      // What no stub covers, such as the code that calls the dynamic linker, takes the section's name.
      if (is_plt(section))
        entries_.push_back({{section.address, section.size, section.name}, SymbolTable::Rank::label});
    }
    if (file_.machine() == EM_X86_64) {
      name_by_decoding();
    } else {
      name_by_order();
    }
    return {std::move(names_), SymbolTable{std::move(entries_)}};
  }

 private:
  void add(std::uint64_t start, std::uint64_t size, const ElfRelocation& relocation) {
    auto target = relocation.symbol;
    if (target.empty()) {
      const auto* resolver = symbols_.at(relocation.addend);
      if (resolver == nullptr || resolver->start != relocation.addend) return;
      target = resolver->name;
    }
    entries_.push_back({{start, size, names_.emplace_back(std::string{target} + "@plt")}});
  }

  void name_by_decoding() {
    std::unordered_multimap<std::uint64_t, Symbol> stubs_by_slot;
    for (const auto& section : file_.sections()) {
      if (!is_plt(section)) continue;
      const auto size = x86_stub_size(section);
      for (std::uint64_t at = 0; at < section.bytes.size(); at += size) {
        const auto start = section.address + at;
        if (const auto slot = slot_of_x86_stub(slice(section.bytes, at, size), start))
          stubs_by_slot.emplace(*slot, Symbol{start, size});
      }
    }
    for (const auto* table : {file_.section(".rela.plt"), file_.section(".rela.dyn")}) {
      if (table == nullptr) continue;
      file_.for_each_relocation(*table, [&](const ElfRelocation& relocation) {
        if (relocation.type == R_X86_64_RELATIVE) return;
        while (const auto stub = stubs_by_slot.extract(relocation.address))
          add(stub.mapped().start, stub.mapped().size, relocation);
      });
    }
  }

  /// Stubs of one size follow a header, in the order of their slots.
  void name_by_order() {
    const auto* table =
        file_.section(file_.machine() == EM_386 || file_.machine() == EM_ARM ? ".rel.plt" : ".rela.plt");
    const auto* second = file_.section(".plt.sec");
    const auto* plt = second != nullptr ? second : file_.section(".plt");
    const auto header = second != nullptr ? 0 : plt_header_size(file_.machine());
    if (table == nullptr || plt == nullptr || !header || plt->size < *header) return;

    std::vector<ElfRelocation> relocations;
    bool has_tls_trampoline = false;
    file_.for_each_relocation(*table, [&](const ElfRelocation& relocation) {
      if (file_.machine() == EM_AARCH64 && relocation.type == R_AARCH64_TLSDESC) {
        has_tls_trampoline = true;
      } else {
        relocations.push_back(relocation);
      }
    });
    if (relocations.empty()) return;
    std::sort(relocations.begin(), relocations.end(),
              [](const auto& left, const auto& right) { return left.address < right.address; });
    auto room = plt->size - *header;
    constexpr std::uint64_t tls_trampoline_size = 32;
    if (has_tls_trampoline && room != 16 * relocations.size()) room -= std::min(room, tls_trampoline_size);
    if (room % relocations.size() != 0) return;
    const auto size = room / relocations.size();
    for (std::size_t i = 0; i < relocations.size(); ++i) add(plt->address + *header + i * size, size, relocations[i]);
  }

  const ElfFile& file_;
  const SymbolTable& symbols_;
  std::deque<std::string> names_;
  std::vector<SymbolTable::Entry> entries_;
};

}  // namespace

bool is_plt(const ElfSection& section) {
  const bool has_name = section.name == ".plt" || section.name == ".iplt" || section.name.starts_with(".plt.");
  return has_name && (section.flags & SHF_EXECINSTR) != 0;
}

PltSymbols read_plt_symbols(const ElfFile& file, const SymbolTable& symbols) {
  return PltNamer{file, symbols}.name_all();
}

}  // namespace hodo::symbols
