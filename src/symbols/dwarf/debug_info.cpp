#include "symbols/dwarf/debug_info.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

#include "base/core/error.hpp"
#include "base/text/display.hpp"
#include "symbols/dwarf/line_table.hpp"
#include "symbols/dwarf/scope_tree.hpp"
#include "symbols/dwarf/split_unit.hpp"
#include "symbols/dwarf/unit_list.hpp"
#include "symbols/locate/debug_finder.hpp"
#include "symbols/names.hpp"

namespace hodo::symbols::dwarf {
namespace {

/// Linkers keep the debug data of the functions they drop, and move it to addresses near zero.
std::uint64_t lowest_code_address(const ElfFile& file) {
  auto lowest = UINT64_MAX;
  for (const auto& section : file.sections()) {
    if ((section.flags & SHF_EXECINSTR) != 0) lowest = std::min(lowest, section.address);
  }
  return lowest;
}

std::unique_ptr<Sections> sections_of(std::optional<ElfFile> file, bool is_split) {
  return file ? std::make_unique<Sections>(std::move(*file), is_split) : nullptr;
}

struct SplitPart {
  std::unique_ptr<Sections> file;  ///< Null if the unit is in the package.
  std::optional<Unit> unit;
};

/// What has been worked out about one unit.
struct UnitTables {
  Lazy<LineTable> lines;
  Lazy<SplitPart> split;
  Lazy<ScopeTree> scopes;
};

struct EntryReference {
  const Unit* unit = nullptr;
  std::uint64_t offset = 0;
};

}  // namespace

class DebugInfo::Index {
 public:
  Index(const ElfFile& file, const DebugFinder* finder)
      : finder_{finder},
        code_start_{lowest_code_address(file)},
        sections_{file, false},
        supplement_{finder != nullptr ? sections_of(finder->supplement(file), false) : nullptr},
        units_{sections_, supplement_.get()},
        by_address_{units_.map_addresses(code_start_)},
        tables_(units_.size()) {}

  [[nodiscard]] std::optional<std::size_t> unit_at(std::uint64_t address) const {
    return units_.index_covering(by_address_, address);
  }

  [[nodiscard]] const LineTable& lines(std::size_t index) const {
    return tables(index).lines.get([&] { return LineTable{units_[index], code_start_}; });
  }

  void add_frames(std::size_t index, std::uint64_t address, std::vector<SourceFrame>& frames,
                  bool with_positions) const {
    const auto& unit = full_unit(index);
    const auto& scopes = tables(index).scopes.get([&] { return ScopeTree{unit, code_start_}; });
    const LineTable* table = with_positions ? &lines(index) : nullptr;
    auto position = table != nullptr ? table->at(address) : SourceLine{};
    const auto* scope = scopes.innermost_at(address);
    if (scope == nullptr && !position.file.empty()) frames.push_back({{}, position});
    for (; scope != nullptr; scope = scopes.caller_of(*scope)) {
      frames.push_back({function_name({&unit, scope->entry}), position});
      if (table != nullptr) position = {table->file(scope->call_file), scope->call_line};
    }
  }

  [[nodiscard]] std::uint64_t count_inlined(std::string_view name) const {
    // Demangling is slow, and every stored form of a name has its last word.
    const std::string bare = bare_name(name);
    const std::string_view word = std::string_view{bare}.substr(bare.find_last_of(":~") + 1);
    std::uint64_t count = 0;
    for (std::size_t index = 0; index < units_.size(); ++index) {
      const ScopeTree scopes{full_unit(index), code_start_};
      for (const ScopeTree::Scope& scope : scopes.all()) {
        const auto stored = scopes.caller_of(scope) != nullptr ? function_name({&full_unit(index), scope.entry}) : "";
        count += stored.find(word) != std::string_view::npos && is_named(stored, name) ? 1 : 0;
      }
    }
    return count;
  }

  void find_split_files() const {
    for (std::size_t index = 0; index < units_.size(); ++index) static_cast<void>(full_unit(index));
  }

  void add_warnings(Ledger& ledger) const;

 private:
  [[nodiscard]] const UnitTables& tables(std::size_t index) const {
    return *tables_[index].get([] { return std::make_unique<UnitTables>(); });
  }

  /// The split unit if this is a skeleton and that can be found.
  [[nodiscard]] const Unit& full_unit(std::size_t index) const {
    const auto& unit = units_[index];
    if (!unit.root().split_name) return unit;
    const auto& split = tables(index).split.get([&] { return find_split_part(unit); });
    return split.unit ? *split.unit : unit;
  }

  [[nodiscard]] SplitPart find_split_part(const Unit& skeleton) const {
    if (finder_ == nullptr) return {};
    if (const auto& package = package_.get([&] { return sections_of(finder_->package(), true); })) {
      if (auto unit = find_split_unit(*package, skeleton)) return {nullptr, unit};
    }
    const auto& root = skeleton.root();
    auto file = sections_of(finder_->split_file(skeleton.string(root.split_name), skeleton.string(root.folder)), true);
    const auto unit = file ? find_split_unit(*file, skeleton) : std::nullopt;
    return {std::move(file), unit};
  }

  [[nodiscard]] EntryReference follow(const Unit& from, const Value& reference) const {
    const auto entry_in = [&](const UnitList& units) {
      const auto index = units.index_at(reference.number);
      return index ? EntryReference{&units[*index], reference.number} : EntryReference{};
    };
    const auto in_supplement = [&] {
      return supplement_ ? entry_in(supplement_units_.get([&] { return UnitList{*supplement_, nullptr}; }))
                         : EntryReference{};
    };
    switch (reference.form) {
      case DW_FORM_ref1:
      case DW_FORM_ref2:
      case DW_FORM_ref4:
      case DW_FORM_ref8:
      case DW_FORM_ref_udata: return {&from, from.header().offset + reference.number};
      case DW_FORM_ref_addr:
        if (&from.sections() == &sections_) return entry_in(units_);
        return &from.sections() == supplement_.get() ? in_supplement() : EntryReference{};
      case DW_FORM_GNU_ref_alt:
      case DW_FORM_ref_sup4:
      case DW_FORM_ref_sup8: return in_supplement();
      default: return {};
    }
  }

  /// An inlined call points to its function, which may point on to a declaration. A mangled name anywhere along that
  /// way beats a plain one, for it includes the class and namespace.
  [[nodiscard]] std::string_view function_name(EntryReference referred) const {
    constexpr int longest_way = 16;
    std::string_view plain_name;
    for (int step = 0; step < longest_way && referred.unit != nullptr; ++step) {
      const auto& unit = *referred.unit;
      auto cursor = unit.entries_at(referred.offset);
      const auto* entry = unit.begin_entry(cursor);
      if (entry == nullptr) break;
      Value name;
      Value mangled_name;
      Value origin;
      unit.read_attributes(cursor, *entry, [&](std::uint32_t attribute, const Value& value) {
        if (attribute == DW_AT_name) name = value;
        if (attribute == DW_AT_linkage_name || attribute == DW_AT_MIPS_linkage_name) mangled_name = value;
        if (attribute == DW_AT_abstract_origin || attribute == DW_AT_specification) origin = value;
      });
      if (mangled_name) return unit.string(mangled_name);
      if (plain_name.empty()) plain_name = unit.string(name);
      referred = follow(unit, origin);
    }
    return plain_name;
  }

  const DebugFinder* finder_;
  std::uint64_t code_start_;
  Sections sections_;
  std::unique_ptr<Sections> supplement_;
  UnitList units_;
  RangeMap by_address_;
  Lazy<UnitList> supplement_units_;
  Lazy<std::unique_ptr<Sections>> package_;
  std::vector<Lazy<std::unique_ptr<UnitTables>>> tables_;
};

void DebugInfo::Index::add_warnings(Ledger& ledger) const {
  const auto& file = sections_.file();
  const auto& path = file.contents().origin;
  bool is_damaged = sections_.is_damaged() || (supplement_ && supplement_->is_damaged());
  std::uint64_t missing = 0;
  std::string_view example;
  for (std::size_t index = 0; index < tables_.size(); ++index) {
    const auto* split = tables_[index].peek() != nullptr ? (*tables_[index].peek())->split.peek() : nullptr;
    if (split == nullptr) continue;
    if (split->unit) {
      is_damaged |= split->unit->sections().is_damaged();
    } else if (missing++ == 0) {
      example = units_[index].string(units_[index].root().split_name);
    }
  }
  const auto oversized = std::find_if(file.sections().begin(), file.sections().end(),
                                      [&](const ElfSection& section) { return file.expands_too_far(section); });
  if (oversized != file.sections().end()) {
    ledger.add(
        {"debug-info-damaged",
         "{detail}, so lines and inlined frames may be missing",
         "if it is genuine, decompress it with 'objcopy --decompress-debug-sections'",
         {.subject = std::string{path},
          .detail = fmt::format("{} in '{}' claims to decompress to more than the limit of {} plus {} times its size",
                                oversized->name, path, size_text(ElfFile::always_unpacked), ElfFile::max_expansion)}});
  } else if (is_damaged) {
    ledger.add(
        {"debug-info-damaged",
         "some debug data of '{subject}' is damaged or in an unknown form, so lines and inlined frames may be missing",
         "rebuild it, or reinstall its debug package",
         {.subject = std::string{path}}});
  }
  if (missing != 0) {
    ledger.add(
        {"debug-info-missing",
         "'{subject}' lacks inlined frames for want of {count:.dwo file}, such as '{detail}' (absent or since rebuilt)",
         "name the folder that holds the .dwo files, or a .dwp package of them, with --debug-dir",
         {.subject = std::string{path}, .count = missing, .detail = std::string{example}}});
  }
  if (!supplement_ && (file.section(".gnu_debugaltlink") != nullptr || file.section(".debug_sup") != nullptr)) {
    ledger.add({"debug-info-missing",
                "the shared debug file that '{subject}' refers to is missing, so inlined frames may have no names",
                "install the debug package that holds it, or name its folder with --debug-dir",
                {.subject = std::string{path}}});
  }
}

DebugInfo::DebugInfo(const ElfFile& file, const DebugFinder* finder) : file_{file}, finder_{finder} {}
DebugInfo::~DebugInfo() = default;

const DebugInfo::Index& DebugInfo::index() const {
  return *index_.get([&] {
    try {
      return std::make_unique<Index>(file_, finder_);
    } catch (const std::bad_alloc&) {
      throw system_error(fmt::format("cannot index the debug data of '{}'", file_.contents().origin), ENOMEM);
    }
  });
}

SourceLine DebugInfo::line_at(std::uint64_t address) const {
  const auto unit = index().unit_at(address);
  return unit ? index().lines(*unit).at(address) : SourceLine{};
}

void DebugInfo::add_frames(std::uint64_t address, std::vector<SourceFrame>& frames, bool with_positions) const {
  if (const auto unit = index().unit_at(address)) index().add_frames(*unit, address, frames, with_positions);
}

std::uint64_t DebugInfo::count_inlined(std::string_view name) const { return index().count_inlined(name); }

void DebugInfo::find_all_files() const { index().find_split_files(); }

void DebugInfo::add_warnings(Ledger& ledger) const {
  if (const auto* index = index_.peek()) (*index)->add_warnings(ledger);
}

}  // namespace hodo::symbols::dwarf
