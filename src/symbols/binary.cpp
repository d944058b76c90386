#include "symbols/binary.hpp"

#include <elf.h>

#include <algorithm>

#include "base/core/lazy.hpp"
#include "symbols/dwarf/debug_info.hpp"
#include "symbols/elf/elf_symbols.hpp"
#include "symbols/elf/go_table.hpp"
#include "symbols/locate/debug_finder.hpp"
#include "symbols/names.hpp"

namespace hodo::symbols {
namespace {

bool holds_no_code(const ElfFile& file) {
  return std::any_of(file.sections().begin(), file.sections().end(),
                     [](const ElfSection& section) { return section.name == ".text" && section.type == SHT_NOBITS; });
}

/// A debug file keeps its binary's addresses but not its offsets. Linkers put each segment at the first offset after
/// the one before that agrees with its address, modulo the alignment.
void restore_offsets(std::vector<ElfSegment>& segments) {
  std::uint64_t end = 0;
  for (auto& segment : segments) {
    segment.offset = end + (segment.address - end) % std::max<std::uint64_t>(segment.alignment, 1);
    segment.file_size = segment.memory_size;
    end = segment.offset + segment.file_size;
  }
}

std::vector<ElfSegment> load_segments_of(const ElfFile& file) {
  auto segments = file.segments();
  std::erase_if(segments, [](const ElfSegment& segment) { return segment.type != PT_LOAD; });
  if (holds_no_code(file)) restore_offsets(segments);
  // Tools that rewrite binaries may load the same bytes twice, and it is the code that is sampled.
  std::stable_partition(segments.begin(), segments.end(), [](const ElfSegment& segment) { return segment.executable; });
  return segments;
}

/// Whether two names at one address are made of each other, as "malloc" and "__libc_malloc", or as the two constructors
/// that C++ gives a class.
bool is_alias(std::string_view one, std::string_view other) {
  const auto stem = [](std::string_view stored) {
    std::string name = demangle(stored.substr(0, stored.find_first_of("@.")));
    return name.erase(0, name.find_first_not_of('_'));
  };
  const std::string first = stem(one);
  const std::string second = stem(other);
  const auto is_prefixed = [](const std::string& longer, const std::string& shorter) {
    return longer.ends_with('_' + shorter);
  };
  return first == second || is_prefixed(first, second) || is_prefixed(second, first) || first + "64" == second ||
         second + "64" == first;
}

}  // namespace

struct Binary::Parts {
  Parts(ElfFile file, std::shared_ptr<const DebugFinder> debug_finder)
      : elf{std::move(file)},
        finder{std::move(debug_finder)},
        segments{load_segments_of(elf)},
        has_code{!holds_no_code(elf)} {
    std::copy_if(elf.sections().begin(), elf.sections().end(), std::back_inserter(plt_sections), is_plt);
  }

  /// The separate debug file, or the binary itself.
  [[nodiscard]] const ElfFile& debug_elf() const {
    const auto& found = separate.get([&] {
      const bool is_whole = elf.debug_section("info") != nullptr && elf.section(".symtab") != nullptr;
      return is_whole || !finder ? std::nullopt : finder->debug_file(elf);
    });
    return found ? *found : elf;
  }

  [[nodiscard]] const ElfFile& symbol_elf() const {
    return debug_elf().section(".symtab") != nullptr ? debug_elf() : elf;
  }

  [[nodiscard]] const SymbolTable& symbols() const {
    return symbol_table.get([&] {
      std::vector<SymbolTable::Entry> entries;
      add_symbols(symbol_elf(), entries);
      if (!has_symbol_table() && mini()) add_symbols(*mini(), entries);
      if (!has_symbol_table() && go()) go()->add_symbols(entries);
      return SymbolTable{std::move(entries)};
    });
  }

  [[nodiscard]] bool has_symbol_table() const { return symbol_elf().section(".symtab") != nullptr; }
  [[nodiscard]] const std::optional<ElfFile>& mini() const {
    return mini_file.get([&] { return mini_debug_info(elf); });
  }
  [[nodiscard]] const std::optional<GoTable>& go() const {
    return go_table.get([&] { return GoTable::of(elf); });
  }

  [[nodiscard]] const SymbolTable& plt() const {
    return plt_symbols.get([&] { return read_plt_symbols(elf, symbols()); }).table;
  }

  /// Null if there is none.
  [[nodiscard]] const dwarf::DebugInfo* dwarf() const {
    const auto open = [&] {
      return debug_elf().debug_section("info") != nullptr
                 ? std::make_unique<dwarf::DebugInfo>(debug_elf(), finder.get())
                 : nullptr;
    };
    return debug_info.get(open).get();
  }

  ElfFile elf;
  std::shared_ptr<const DebugFinder> finder;
  std::vector<ElfSegment> segments;
  bool has_code;
  std::vector<ElfSection> plt_sections;
  Lazy<std::optional<ElfFile>> separate;
  std::uint64_t start = 0;  ///< In the file that was mapped.
  Lazy<std::optional<ElfFile>> mini_file;
  Lazy<std::optional<GoTable>> go_table;
  Lazy<SymbolTable> symbol_table;
  Lazy<PltSymbols> plt_symbols;
  Lazy<std::unique_ptr<dwarf::DebugInfo>> debug_info;
  Lazy<Contents> debug_frame;
};

std::unique_ptr<Binary> Binary::parse(Contents file, std::shared_ptr<const DebugFinder> finder, FileOffset start) {
  file.bytes = file.bytes.subspan(raw(start));
  auto elf = ElfFile::parse(std::move(file));
  if (!elf) return nullptr;
  auto parts = std::make_unique<Parts>(std::move(*elf), std::move(finder));
  parts->start = raw(start);
  for (ElfSegment& segment : parts->segments) segment.offset += raw(start);
  return std::unique_ptr<Binary>{new Binary{std::move(parts)}};
}

Binary::Binary(std::unique_ptr<Parts> parts) : parts_{std::move(parts)} {}
Binary::~Binary() = default;

const std::string& Binary::origin() const { return parts_->elf.contents().origin; }
const BuildId& Binary::build_id() const { return parts_->elf.build_id(); }
std::uint16_t Binary::machine() const { return parts_->elf.machine(); }
bool Binary::is_64_bit() const { return parts_->elf.is_64_bit(); }

std::optional<ElfAddress> Binary::address_of(FileOffset offset) const {
  for (const auto& segment : parts_->segments) {
    if (raw(offset) - segment.offset < segment.file_size)
      return ElfAddress{raw(offset) - segment.offset + segment.address};
  }
  return std::nullopt;
}

std::optional<FileOffset> Binary::offset_of(ElfAddress address) const {
  for (const auto& segment : parts_->segments) {
    if (raw(address) - segment.address < segment.file_size)
      return FileOffset{raw(address) - segment.address + segment.offset};
  }
  return std::nullopt;
}

Bytes Binary::bytes_at(FileOffset offset) const {
  const auto bytes = parts_->elf.contents().bytes;
  const std::uint64_t own = raw(offset) - parts_->start;
  return parts_->has_code && own < bytes.size() ? bytes.subspan(own) : Bytes{};
}

const Symbol* Binary::symbol_at(ElfAddress address) const {
  for (const auto& section : parts_->plt_sections) {
    if (section.contains(raw(address))) return parts_->plt().at(raw(address));
  }
  return parts_->symbols().at(raw(address));
}

std::vector<const Symbol*> Binary::symbols_named(std::string_view name, bool with_clones) const {
  std::vector<const Symbol*> found;
  for (const auto& entry : (name.ends_with("@plt") ? parts_->plt() : parts_->symbols()).entries()) {
    const bool is_repeat = !found.empty() && found.back()->start == entry.start && found.back()->name == entry.name;
    if (!is_repeat && (with_clones ? is_named_or_clone : is_named)(entry.name, name)) found.push_back(&entry);
  }
  return found;
}

bool Binary::has_size(const Symbol& symbol) { return !static_cast<const SymbolTable::Entry&>(symbol).open_ended; }

const Symbol* Binary::folded_with(const Symbol& symbol) const {
  const auto same_start = std::ranges::equal_range(parts_->symbols().entries(), symbol.start, {}, &Symbol::start);
  const auto found = std::ranges::find_if(same_start, [&](const SymbolTable::Entry& other) {
    return &other != &symbol && !other.open_ended && other.size == symbol.size && !is_alias(other.name, symbol.name);
  });
  return found == same_start.end() ? nullptr : &*found;
}

bool Binary::is_stripped() const { return !parts_->has_symbol_table() && !parts_->mini() && !parts_->go(); }

bool Binary::has_debug_info() const { return parts_->dwarf() != nullptr || parts_->go(); }

void Binary::frames_at(ElfAddress address, std::vector<SourceFrame>& frames, bool with_positions) const {
  frames.clear();
  if (const auto* dwarf = parts_->dwarf()) dwarf->add_frames(raw(address), frames, with_positions);
  if (frames.empty() && parts_->go()) parts_->go()->add_frames(raw(address), frames);
}

SourceLine Binary::line_at(ElfAddress address) const {
  const auto* dwarf = parts_->dwarf();
  if (dwarf != nullptr || !parts_->go()) return dwarf != nullptr ? dwarf->line_at(raw(address)) : SourceLine{};
  std::vector<SourceFrame> frames;
  parts_->go()->add_frames(raw(address), frames);
  return frames.empty() ? SourceLine{} : frames.front().position;
}

std::uint64_t Binary::count_inlined(std::string_view name) const {
  return parts_->dwarf() != nullptr ? parts_->dwarf()->count_inlined(name) : 0;
}

const ElfFile& Binary::elf() const { return parts_->elf; }

SectionView Binary::eh_frame_hdr() const {
  for (const auto& segment : parts_->elf.segments()) {
    if (segment.type != PT_GNU_EH_FRAME) continue;
    return {slice(bytes_at(FileOffset{parts_->start + segment.offset}), 0, segment.file_size),
            ElfAddress{segment.address}};
  }
  return {};
}

SectionView Binary::eh_frame() const {
  if (const auto* section = parts_->elf.section(".eh_frame")) return {section->bytes, ElfAddress{section->address}};
  // With no section headers, the index points to it: every linker writes a signed 32-bit distance there.
  constexpr std::uint8_t relative_signed_32 = 0x1b;
  const auto index = eh_frame_hdr();
  Cursor header{index.bytes};
  const auto encoding = header.read<std::array<std::uint8_t, 4>>()[1];
  const auto address = index.address + 4 + static_cast<std::uint64_t>(std::int64_t{header.read<std::int32_t>()});
  const auto offset = offset_of(address);
  return encoding == relative_signed_32 && offset ? SectionView{bytes_at(*offset), address} : SectionView{};
}

Bytes Binary::debug_frame() const {
  const auto unpack = [&] {
    const auto& file = parts_->elf.debug_section("frame") != nullptr ? parts_->elf : parts_->debug_elf();
    const auto* section = file.debug_section("frame");
    return section != nullptr ? file.unpack(*section).value_or(Contents{}) : Contents{};
  };
  return parts_->debug_frame.get(unpack).bytes;
}

void Binary::find_all_files() const {
  if (const auto* dwarf = parts_->dwarf()) dwarf->find_all_files();
}

void Binary::add_warnings(Ledger& ledger) const {
  if (const auto* dwarf = parts_->debug_info.peek(); dwarf != nullptr && *dwarf) (*dwarf)->add_warnings(ledger);
}

}  // namespace hodo::symbols
