#pragma once

#include <vector>

#include "symbols/dwarf/unit.hpp"

namespace hodo::symbols::dwarf {

/// One unit's functions and the calls inlined into them, from one pass over its entries. Names are read later, and
/// only for the scopes that are hit.
class ScopeTree {
 public:
  struct Scope {
    std::uint64_t entry = 0;  ///< The offset in .debug_info of the entry that names it, or leads to one that does.
    std::uint32_t caller = none;
    std::uint32_t call_file = 0;
    std::uint32_t call_line = 0;
  };

  /// What lies below `code_start` belongs to functions that the linker dropped.
  ScopeTree(const Unit& unit, std::uint64_t code_start);

  [[nodiscard]] const Scope* innermost_at(std::uint64_t address) const {
    return scope(by_address_.at(address).value_or(none));
  }
  [[nodiscard]] const std::vector<Scope>& all() const { return scopes_; }
  /// Null unless `inlined` is an inlined call.
  [[nodiscard]] const Scope* caller_of(const Scope& inlined) const { return scope(inlined.caller); }

 private:
  class Builder;
  static constexpr std::uint32_t none = UINT32_MAX;

  [[nodiscard]] const Scope* scope(std::uint32_t index) const { return index != none ? &scopes_[index] : nullptr; }

  std::vector<Scope> scopes_;
  RangeMap by_address_;
};

}  // namespace hodo::symbols::dwarf
