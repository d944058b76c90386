#include "symbols/kernel/kallsyms.hpp"

#include <array>

#include "base/text/lines.hpp"

namespace hodo::symbols {
namespace {

constexpr std::uint8_t not_hex = 0xff;
constexpr auto hex_digit_values = [] {
  std::array<std::uint8_t, 256> values{};
  values.fill(not_hex);
  for (std::uint8_t digit = 0; digit < 16; ++digit) {
    values[static_cast<unsigned char>("0123456789abcdef"[digit])] = digit;
    values[static_cast<unsigned char>("0123456789ABCDEF"[digit])] = digit;
  }
  return values;
}();

/// Takes the address off `text`. Every report reads the whole list, so this is quicker than parse_hex().
std::optional<std::uint64_t> take_kallsyms_address(std::string_view& text) {
  std::uint64_t address = 0;
  std::size_t digits = 0;
  for (; digits < text.size(); ++digits) {
    const auto digit = hex_digit_values[static_cast<unsigned char>(text[digits])];
    if (digit == not_hex) break;
    address = address << 4 | digit;
  }
  // Old kernels print the address zero as a word, after spaces.
  if (digits == 0) return take_word(text) == "(null)" ? std::optional{address} : std::nullopt;
  text.remove_prefix(digits);
  return digits <= 16 && (text.starts_with(' ') || text.starts_with('\t')) ? std::optional{address} : std::nullopt;
}

}  // namespace

std::optional<KallsymsLine> parse_kallsyms_line(std::string_view text) {
  const auto address = take_kallsyms_address(text);
  const auto type = take_word(text);
  if (!address || type.size() != 1 || text.empty()) return std::nullopt;
  // The rest is nearly always one word, and searching it for blanks is quicker than taking that.
  if (text.find(' ') == std::string_view::npos && text.find('\t') == std::string_view::npos)
    return KallsymsLine{*address, type[0], text};
  const auto name = take_word(text);
  if (text.empty()) return KallsymsLine{*address, type[0], name};
  const auto module = take_word(text);
  if (!text.empty() || !module.starts_with('[') || !module.ends_with(']')) return std::nullopt;
  return KallsymsLine{*address, type[0], name, module.substr(1, module.size() - 2)};
}

}  // namespace hodo::symbols
