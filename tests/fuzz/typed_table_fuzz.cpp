// The reader of typed tables in both its forms, and the widths of whatever it gives.

#include <cstdint>
#include <string_view>

#include "base/text/display.hpp"
#include "base/text/typed_table.hpp"
#include "base/text/typed_text.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hodo;
  static constexpr TypedColumn columns[] = {{"a", "z"}, {.title = "b", .is_optional = true}, {"c"}};
  const std::string_view text{reinterpret_cast<const char*>(data), size};
  try {
    read_typed_table(text, "input", {columns, size % 2 == 0}, [](const TypedRow& row) {
      if (row.plain(0).empty()) throw Error{"it is empty", ""};
      const std::size_t width = row.plain(1).size();
      if (display_width(fit_width(row.verbatim(2), width)) > width) __builtin_trap();
    });
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
