#include "symbols/dwarf/scope_tree.hpp"

namespace hodo::symbols::dwarf {

class ScopeTree::Builder {
 public:
  Builder(const Unit& unit, std::uint64_t code_start, std::vector<Scope>& scopes)
      : unit_{unit}, code_start_{code_start}, scopes_{scopes}, cursor_{unit.entries_at(unit.header().first_entry)} {}

  std::vector<RangeMap::Item> walk() && {
    std::vector<std::uint32_t> enclosing{none};
    while (!cursor_.at_end() && !enclosing.empty()) {
      const auto offset = unit_.offset_of(cursor_);
      const auto* entry = unit_.begin_entry(cursor_);
      if (entry == nullptr) {
        enclosing.pop_back();
        continue;
      }
      auto scope = entry->tag == DW_TAG_subprogram ? none : enclosing.back();
      const bool is_inlined = entry->tag == DW_TAG_inlined_subroutine && scope != none;
      if (is_inlined || (entry->tag == DW_TAG_subprogram && entry->has_code)) {
        scope = add_scope(*entry, {offset, scope});
      } else {
        unit_.skip_attributes(cursor_, *entry);
      }
      if (entry->has_children) enclosing.push_back(scope);
    }
    if (!cursor_.ok()) unit_.sections().note_damage();
    return std::move(items_);
  }

 private:
  // Entries may share a list of ranges, so their number is not bounded by the file's size.
  static constexpr std::size_t most_ranges = 1 << 25;

  /// Gives `none` for a function that the linker dropped, so that the calls inlined into it are left out too.
  std::uint32_t add_scope(const Abbreviation& entry, Scope scope) {
    CodeAttributes code;
    Value origin;
    bool is_named = false;
    unit_.read_attributes(cursor_, entry, [&](std::uint32_t name, const Value& value) {
      if (name == DW_AT_abstract_origin) origin = value;
      is_named |= name == DW_AT_name || name == DW_AT_linkage_name || name == DW_AT_MIPS_linkage_name;
      if (name == DW_AT_call_file) scope.call_file = static_cast<std::uint32_t>(value.number);
      if (name == DW_AT_call_line) scope.call_line = static_cast<std::uint32_t>(value.number);
      code.note(name, value);
    });
    ranges_.clear();
    unit_.add_ranges(code, ranges_);
    std::erase_if(ranges_,
                  [&](const AddressRange& range) { return range.low < code_start_ || range.low >= range.high; });
    if (ranges_.empty() && scope.caller == none) return none;

    // Calls are many and their functions few, so going straight to those saves most misses of the cache.
    if (!is_named && origin.form == DW_FORM_ref4) scope.entry = unit_.header().offset + origin.number;
    // A scope comes after those around it, so the greatest number is the innermost.
    const auto number = static_cast<std::uint32_t>(scopes_.size());
    scopes_.push_back(scope);
    for (const auto& range : ranges_) items_.push_back({range, number});
    if (items_.size() > most_ranges) cursor_.fail();
    return number;
  }

  const Unit& unit_;
  std::uint64_t code_start_;
  std::vector<Scope>& scopes_;
  Cursor cursor_;
  std::vector<AddressRange> ranges_;
  std::vector<RangeMap::Item> items_;
};

ScopeTree::ScopeTree(const Unit& unit, std::uint64_t code_start)
    : by_address_{Builder{unit, code_start, scopes_}.walk()} {}

}  // namespace hodo::symbols::dwarf
