#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace hodo::pt {

/// One range of an address filter: file offsets within `file`, or kernel addresses if that is empty.
struct AddressFilter {
  bool stops = false;  ///< Tracing halts on entering the range; otherwise only the range is traced.
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::string file;
};

struct FilterSymbol {
  std::uint64_t start = 0;  ///< A file offset, or a kernel address.
  std::uint64_t size = 0;
  bool global = false;
};

/// Gives the symbols called `name` in `file` (the kernel if empty), by address. "*" is the whole file.
using FilterSymbolLookup = std::function<std::vector<FilterSymbol>(std::string_view file, std::string_view name)>;

/// Parses `filter|stop|tracestop START [/ SIZE] [@FILE]`, separated by commas or spaces. Without
/// `lookup` only numbers are allowed, as in a recording. Throws Error.
[[nodiscard]] std::vector<AddressFilter> parse_filters(std::string_view text, const FilterSymbolLookup& lookup = {});

/// The form that the kernel takes and that a recording stores.
[[nodiscard]] std::string format_filters(const std::vector<AddressFilter>& filters);

/// Whether tracing is off at an offset of `file`, or at a kernel address if `file` is empty.
[[nodiscard]] bool is_filtered_out(const std::vector<AddressFilter>& filters, std::string_view file,
                                   std::uint64_t offset);

}  // namespace hodo::pt
