#pragma once

#include <optional>
#include <span>
#include <vector>

#include "symbols/dwarf/forms.hpp"

namespace hodo::symbols::dwarf {

struct AttributeSpec {
  std::uint32_t name = 0;
  std::uint32_t form = 0;
  std::uint64_t constant = 0;  ///< Of DW_FORM_implicit_const.
  std::optional<std::uint8_t> size;
};

/// The shape of a debugging entry.
struct Abbreviation {
  std::uint64_t code = 0;
  std::uint32_t tag = 0;
  bool has_children = false;
  bool has_code = false;  ///< It has addresses.
  /// Of all its values, if that is fixed: most entries are then skipped in one step.
  std::optional<std::uint32_t> size;
  std::uint32_t first_attribute = 0;
  std::uint32_t attribute_count = 0;
};

class Abbreviations {
 public:
  Abbreviations(Cursor table, Encoding encoding);

  [[nodiscard]] const Abbreviation* find(std::uint64_t code) const {
    // Compilers number them from 1 with no gaps.
    return code - 1 < entries_.size() && entries_[code - 1].code == code ? &entries_[code - 1] : search(code);
  }
  [[nodiscard]] std::span<const AttributeSpec> attributes(const Abbreviation& entry) const {
    return std::span{attributes_}.subspan(entry.first_attribute, entry.attribute_count);
  }

 private:
  [[nodiscard]] const Abbreviation* search(std::uint64_t code) const;

  std::vector<Abbreviation> entries_;
  std::vector<AttributeSpec> attributes_;
};

}  // namespace hodo::symbols::dwarf
