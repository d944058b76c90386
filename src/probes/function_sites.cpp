#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "probes/sites.hpp"
#include "pt/instruction.hpp"
#include "symbols/elf/elf_file.hpp"

namespace hodo::probes {
namespace {

using symbols::Symbol;

bool is_call(const pt::Instruction& instruction) { return (instruction.flags & pt::flag::call) != 0; }

class SiteFinder {
 public:
  SiteFinder(const Image& image, RegionIndex region) : image_{image}, binary_{*image.binary}, region_{region} {}

  void add_function(const Symbol& function) {
    if (!starts_.insert(function.start).second) return;
    if (binary_.elf().section(".go.buildinfo") != nullptr && function.name.find('.') != std::string_view::npos)
      return add_go_function(function);
    const bool loops = add_exits(function);
    add(function.start, loops ? Role::enter_or_loop : Role::enter);
  }

  std::vector<Site> finish() && {
    if (has_unseen_exits_) add_call_sites();
    return std::move(sites_);
  }

 private:
  void add(std::uint64_t address, Role role, bool is_stack_check = false, std::uint64_t code_after = 0) {
    if (const auto offset = binary_.offset_of(ElfAddress{address}))
      sites_.push_back({&image_, *offset, role, region_, {}, is_stack_check, code_after});
  }

  /// Calls `visit(address, instruction)` for each.
  void decode(const Symbol& function, const auto& visit) const {
    const auto offset = binary_.offset_of(ElfAddress{function.start});
    Bytes code = offset ? slice(binary_.bytes_at(*offset), 0, function.size) : Bytes{};
    for (std::uint64_t address = function.start; !code.empty();) {
      const pt::Instruction instruction = pt::decode_instruction(code, pt::Address{address}, pt::Mode::bits_64);
      if (instruction.transfer == pt::Transfer::undecodable) return;
      visit(address, instruction);
      address += instruction.size;
      code = code.subspan(instruction.size);
    }
  }

  /// A function that ends in a jump returns by another's `ret`. Returns whether it jumps to its own start.
  bool add_exits(const Symbol& first) {
    bool loops = false;
    constexpr std::size_t most_followed = 24;
    std::vector<const Symbol*> functions{&first};
    for (std::size_t next = 0; next < functions.size(); ++next) {
      const Symbol& function = *functions[next];
      decode(function, [&](std::uint64_t address, const pt::Instruction& instruction) {
        if (instruction.transfer == pt::Transfer::near_return) add(address, Role::leave);
        if (is_call(instruction)) return;
        has_unseen_exits_ |= instruction.transfer == pt::Transfer::indirect;
        const bool is_jump =
            instruction.transfer == pt::Transfer::direct || instruction.transfer == pt::Transfer::conditional;
        loops |= is_jump && instruction.target == first.start &&
                 (next == 0 || function.name.find(".cold") != std::string_view::npos);
        if (!is_jump || function.contains(instruction.target)) return;
        const Symbol* target = binary_.symbol_at(ElfAddress{instruction.target});
        if (target == nullptr || target->name.ends_with("@plt") || functions.size() == most_followed) {
          has_unseen_exits_ = true;
        } else if (std::ranges::count(functions, target) == 0) {
          functions.push_back(target);
        }
      });
    }
    return loops;
  }

  /// Bytes that look like a call prove nothing, so their function is decoded from its start.
  void add_call_sites() {
    constexpr std::size_t call_size = 5;
    constexpr std::size_t most_callers = 256;
    std::set<const Symbol*> callers;
    for (const symbols::ElfSection& section : binary_.elf().sections()) {
      for (std::size_t at = 0; (section.flags & SHF_EXECINSTR) != 0 && at + call_size <= section.bytes.size(); ++at) {
        if (section.bytes[at] != std::byte{0xe8}) continue;
        const auto distance = static_cast<std::uint64_t>(std::int64_t{load<std::int32_t>(&section.bytes[at + 1])});
        const Symbol* caller = starts_.contains(section.address + at + call_size + distance)
                                   ? binary_.symbol_at(ElfAddress{section.address + at})
                                   : nullptr;
        if (caller != nullptr && callers.size() < most_callers) callers.insert(caller);
      }
    }
    for (const Symbol* caller : callers) {
      decode(*caller, [&](std::uint64_t address, const pt::Instruction& instruction) {
        const bool calls_it = is_call(instruction) && instruction.transfer == pt::Transfer::direct &&
                              starts_.contains(instruction.target);
        if (calls_it && caller->contains(address + instruction.size)) add(address + instruction.size, Role::after_call);
      });
    }
  }

  /// A function that finds its stack too small begins again, so its call starts at that check's last jump. Go preempts
  /// no goroutine there, which would hit a breakpoint twice.
  void add_go_function(const Symbol& function) {
    constexpr std::uint64_t longest_check = 40;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> checks;
    std::uint64_t growth_start = 0;
    std::uint64_t block_start = 0;
    decode(function, [&](std::uint64_t address, const pt::Instruction& instruction) {
      const std::uint64_t next = address + instruction.size;
      if (instruction.transfer == pt::Transfer::near_return) add(address, Role::go_leave);
      if (instruction.transfer == pt::Transfer::conditional && address - function.start < longest_check)
        checks.emplace_back(instruction.target, address);
      if (instruction.transfer == pt::Transfer::none) return;
      const Symbol* callee = is_call(instruction) ? binary_.symbol_at(ElfAddress{instruction.target}) : nullptr;
      if (callee != nullptr && callee->name.starts_with("runtime.morestack")) growth_start = block_start;
      block_start = next;
    });
    std::erase_if(checks, [&](const auto& check) { return growth_start == 0 || check.first < growth_start; });
    const std::uint64_t start = checks.empty() ? function.start : checks.back().second;
    add(start, Role::go_enter, !checks.empty(), function.start + function.size - start);
  }

  const Image& image_;
  const symbols::Binary& binary_;
  RegionIndex region_;
  std::set<std::uint64_t> starts_;
  std::vector<Site> sites_;
  bool has_unseen_exits_ = false;
};

bool is_chosen_at_load_time(const symbols::ElfFile& elf, std::string_view name) {
  bool found = false;
  for (const symbols::ElfSection& table : elf.sections()) {
    if (table.type != SHT_DYNSYM && table.type != SHT_SYMTAB) continue;
    elf.for_each_symbol(table, [&](const symbols::ElfSymbol& symbol) {
      found |= symbol.name == name && ELF64_ST_TYPE(symbol.info) == STT_GNU_IFUNC;
    });
  }
  return found;
}

}  // namespace

std::vector<Site> function_sites(const Image& image, std::string_view function, RegionIndex region) {
  const symbols::ElfFile& elf = image.binary->elf();
  auto functions = image.binary->symbols_named(function, /*with_clones=*/true);
  std::erase_if(functions, [&](const Symbol* symbol) {
    const auto holds_it = [&](const symbols::ElfSegment& segment) {
      return segment.type == PT_LOAD && segment.executable && symbol->start - segment.address < segment.file_size;
    };
    // These are pieces that the rest of the function jumps to.
    const bool is_piece = symbol->name != function && (symbol->name.find(".cold") != std::string_view::npos ||
                                                       symbol->name.find(".part.") != std::string_view::npos);
    return is_piece || std::ranges::none_of(elf.segments(), holds_it);
  });
  if (functions.empty()) return {};
  const auto failure = fmt::format("cannot probe '{}' in '{}'", function, image.path);
  if (elf.machine() != EM_X86_64)
    throw Error{failure, "the ends of functions are found only in x86-64 code", "use USDT probes or system calls"};
  if (is_chosen_at_load_time(elf, function))
    throw Error{failure, "one of several versions of it is chosen when the program starts",
                "probe the version that 'hodo report' shows"};
  SiteFinder finder{image, region};
  for (const Symbol* symbol : functions) finder.add_function(*symbol);
  return std::move(finder).finish();
}

}  // namespace hodo::probes
