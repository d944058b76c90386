#include "symbols/dwarf/abbreviations.hpp"

#include <dwarf.h>

#include <algorithm>

namespace hodo::symbols::dwarf {

Abbreviations::Abbreviations(Cursor table, Encoding encoding) {
  // Attributes may take no bytes, so without a limit a small file could take quadratic time.
  constexpr std::uint32_t most_attributes = 256;
  while (const auto code = table.uleb()) {
    Abbreviation entry{code, static_cast<std::uint32_t>(table.uleb()), table.u8() != 0};
    entry.first_attribute = static_cast<std::uint32_t>(attributes_.size());
    entry.size = 0;
    for (;; ++entry.attribute_count) {
      AttributeSpec spec{static_cast<std::uint32_t>(table.uleb()), static_cast<std::uint32_t>(table.uleb())};
      if (spec.name == 0) break;
      if (spec.form == DW_FORM_implicit_const) spec.constant = static_cast<std::uint64_t>(table.sleb());
      entry.has_code |= spec.name == DW_AT_low_pc || spec.name == DW_AT_ranges;
      spec.size = fixed_size(spec.form, encoding);
      entry.size = spec.size && entry.size ? std::optional{*entry.size + *spec.size} : std::nullopt;
      attributes_.push_back(spec);
    }
    if (!table.ok() || entry.attribute_count > most_attributes) break;
    entries_.push_back(entry);
  }
  const auto by_code = [](const Abbreviation& left, const Abbreviation& right) { return left.code < right.code; };
  if (!std::is_sorted(entries_.begin(), entries_.end(), by_code)) std::sort(entries_.begin(), entries_.end(), by_code);
}

const Abbreviation* Abbreviations::search(std::uint64_t code) const {
  const auto found = std::partition_point(entries_.begin(), entries_.end(),
                                          [&](const Abbreviation& entry) { return entry.code < code; });
  return found != entries_.end() && found->code == code ? &*found : nullptr;
}

}  // namespace hodo::symbols::dwarf
