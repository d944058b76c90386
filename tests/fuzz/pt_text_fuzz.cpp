// The text that goes with a trace: an address filter, a processor's name, and a raw trace's mappings.

#include <cstdint>
#include <tuple>

#include "base/core/error.hpp"
#include "pt/config.hpp"
#include "pt/filters.hpp"
#include "trace/input/raw_maps.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hodo;
  const std::string_view text = as_text(std::as_bytes(std::span{data, size}));
  const auto lookup = [](std::string_view /*file*/, std::string_view name) {
    return std::vector<pt::FilterSymbol>(name.size() % 3, {name.size(), 16, name.size() > 4});
  };
  std::ignore = pt::parse_cpu(text);
  try {
    std::ignore =
        text.starts_with('f') ? pt::parse_filters(text, lookup).size() : trace::parse_raw_maps(text, "maps").size();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
