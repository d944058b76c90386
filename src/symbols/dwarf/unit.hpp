#pragma once

#include <dwarf.h>

#include <optional>
#include <vector>

#include "symbols/dwarf/range_map.hpp"
#include "symbols/dwarf/sections.hpp"

namespace hodo::symbols::dwarf {

struct UnitHeader {
  std::uint64_t offset = 0;  ///< In .debug_info, as are the next two.
  std::uint64_t first_entry = 0;
  std::uint64_t end = 0;
  std::uint64_t abbreviations_offset = 0;
  std::optional<std::uint64_t> split_id;
  Encoding encoding;
  bool describes_types = false;

  /// Nothing if it is damaged or of an unknown version.
  [[nodiscard]] static std::optional<UnitHeader> read(Bytes info, std::uint64_t offset);
};

/// Where a split unit's part of each section starts, in a package that holds many.
struct Contribution {
  std::uint64_t info = 0;
  std::uint64_t abbrev = 0;
  std::uint64_t str_offsets = 0;
  std::uint64_t rnglists = 0;
};

/// The attributes that say where an entry's code is.
struct CodeAttributes {
  Value low_pc;
  Value high_pc;
  Value ranges;

  void note(std::uint32_t name, const Value& value) {
    if (name == DW_AT_low_pc) low_pc = value;
    if (name == DW_AT_high_pc) high_pc = value;
    if (name == DW_AT_ranges) ranges = value;
  }
};

/// A compilation unit: how to read its entries, and what their values mean.
class Unit {
 public:
  /// What the unit's first entry says.
  struct Root {
    CodeAttributes code;
    Value folder;
    Value line_table;
    Value split_name;
    std::optional<std::uint64_t> split_id;
  };

  /// A unit in a .dwo file takes its addresses from its `skeleton` in the binary.
  Unit(const Sections& sections, const UnitHeader& header, const Sections* supplement, const Unit* skeleton = nullptr,
       const Contribution& contribution = {});

  [[nodiscard]] const Sections& sections() const { return sections_; }
  [[nodiscard]] const UnitHeader& header() const { return header_; }
  [[nodiscard]] const Root& root() const { return root_; }

  /// From an offset in .debug_info to the end of the unit.
  [[nodiscard]] Cursor entries_at(std::uint64_t offset) const { return cursor_at(info_, offset); }
  [[nodiscard]] std::uint64_t offset_of(const Cursor& cursor) const { return header_.end - cursor.remaining(); }

  /// Starts an entry. Null for the mark that ends a list of children; an unknown code also fails the cursor.
  const Abbreviation* begin_entry(Cursor& cursor) const {
    const auto code = cursor.uleb();
    if (code == 0) return nullptr;
    const auto* entry = abbreviations_.find(code);
    if (entry == nullptr) cursor.fail();
    return entry;
  }

  /// Reads the rest of an entry, calling `visit(name, value)` for each attribute.
  template <class Visit>
  void read_attributes(Cursor& cursor, const Abbreviation& entry, Visit visit) const {
    for (const auto& spec : abbreviations_.attributes(entry)) {
      if (spec.size) {
        visit(spec.name, Value{spec.form, *spec.size == 0 ? spec.constant : read_sized(cursor, *spec.size)});
      } else {
        visit(spec.name, read_value(cursor, spec.form, header_.encoding));
      }
    }
  }

  void skip_attributes(Cursor& cursor, const Abbreviation& entry) const {
    if (entry.size) return cursor.skip(*entry.size);
    for (const auto& spec : abbreviations_.attributes(entry)) {
      if (spec.size) {
        cursor.skip(*spec.size);
      } else {
        read_value(cursor, spec.form, header_.encoding);
      }
    }
  }

  [[nodiscard]] std::string_view string(const Value& value) const;
  void add_ranges(const CodeAttributes& code, std::vector<AddressRange>& ranges) const;

 private:
  void read_root();
  [[nodiscard]] std::uint64_t address(const Value& value) const;
  [[nodiscard]] std::uint64_t indexed_address(std::uint64_t index) const;
  [[nodiscard]] std::uint64_t table_entry(Section section, std::uint64_t base, std::uint64_t index,
                                          std::size_t size) const;
  void add_version_4_ranges(std::uint64_t offset, std::vector<AddressRange>& ranges) const;
  void add_version_5_ranges(const Value& list, std::vector<AddressRange>& ranges) const;

  const Sections& sections_;
  const Sections* supplement_;
  const Unit* skeleton_;
  UnitHeader header_;
  Bytes info_;
  const Abbreviations& abbreviations_;
  Root root_;
  std::uint64_t base_address_ = 0;
  std::uint64_t addresses_base_ = 0;
  std::uint64_t strings_base_ = 0;
  std::uint64_t range_lists_base_ = 0;
  std::uint64_t range_lists_contribution_ = 0;
  std::uint64_t split_ranges_base_ = 0;
};

}  // namespace hodo::symbols::dwarf
