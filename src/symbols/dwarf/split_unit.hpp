#pragma once

#include <optional>

#include "symbols/dwarf/unit.hpp"

namespace hodo::symbols::dwarf {

/// The unit that `skeleton` stands for, in a .dwo file or a .dwp package. Nothing unless its id is the skeleton's.
[[nodiscard]] std::optional<Unit> find_split_unit(const Sections& file, const Unit& skeleton);

}  // namespace hodo::symbols::dwarf
