#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "pt/config.hpp"

namespace hodo::pt {

/// Contiguous code as it was mapped. Decoded paths are cached by (id, start, size), so they are
/// shared by all address spaces that hold the region, and survive switches between them.
struct CodeRegion {
  std::uint64_t id = 0;  ///< Equal ids at an equal start and size promise equal bytes.
  Address start = 0;
  Bytes bytes;  ///< Must outlive every PathCache that has seen the region.

  [[nodiscard]] bool contains(Address address) const { return address - start < bytes.size(); }
};

/// The views must live as long as the CodeSource.
struct FunctionName {
  std::string_view name;           ///< Empty without a symbol.
  std::string_view module;         ///< The mapped file, even if it could not be read; empty if nothing is mapped.
  Address entry = 0;               ///< Where the function starts; 0 if that is unknown.
  std::uint64_t entry_offset = 0;  ///< The same place within the module, to tell unnamed functions apart.
};

/// One address space at one moment. It never changes, and several threads use it at once.
class CodeSource {
 public:
  virtual ~CodeSource() = default;

  /// Called once per region after each change of address space, and on cache misses.
  [[nodiscard]] virtual std::optional<CodeRegion> region_at(Address address) const = 0;
  /// Whether the recording's address filters turn tracing off at `address`.
  [[nodiscard]] virtual bool is_filtered_out(Address /*address*/) const { return false; }
  /// For the function profile and for naming gaps.
  [[nodiscard]] virtual FunctionName function_at(Address /*address*/) const { return {}; }
};

}  // namespace hodo::pt
