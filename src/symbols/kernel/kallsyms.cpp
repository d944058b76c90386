#include "symbols/kernel/kallsyms.hpp"

#include <algorithm>
#include <bit>

#include "base/core/bytes.hpp"
#include "base/text/text.hpp"

namespace hodo::symbols {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr std::uint64_t each_byte = 0x0101'0101'0101'0101;

std::uint64_t eight_bytes_at(std::string_view text, std::size_t at) { return load<std::uint64_t>(&to_bytes(text)[at]); }

/// Eight hex digits at once. Anything else, capitals too, sets bits in `wrong`.
std::uint64_t value_of_digits(std::uint64_t digits, std::uint64_t& wrong) {
  std::uint64_t value = ((digits & 0x0f * each_byte) + (digits >> 6 & each_byte) * 9) & 0x0f * each_byte;
  const std::uint64_t letters = (value + 6 * each_byte) >> 4 & each_byte;
  wrong |= digits ^ (value + '0' * each_byte + letters * ('a' - '0' - 10));
  value = (value << 4 | value >> 8) & 0x00ff'00ff'00ff'00ff;
  value = (value << 8 | value >> 16) & 0x0000'ffff'0000'ffff;
  return (value << 16 | value >> 32) & 0xffff'ffff;
}

std::optional<KallsymsLine> parse_any_line(std::string_view text) {
  const auto digits = take_word(text);
  // Old kernels print the address zero as a word.
  const auto address = digits == "(null)"                                                           ? 0
                       : digits.size() > 16 || digits.find_first_of("xX") != std::string_view::npos ? std::nullopt
                                                                                                    : parse_hex(digits);
  const auto type = take_word(text);
  const auto name = take_word(text);
  if (!address || type.size() != 1 || name.empty()) return std::nullopt;
  if (text.empty()) return KallsymsLine{*address, type[0], name};
  const auto module = take_word(text);
  if (!text.empty() || !module.starts_with('[') || !module.ends_with(']')) return std::nullopt;
  return KallsymsLine{*address, type[0], name, module.substr(1, module.size() - 2)};
}

}  // namespace

const KallsymsLine* KallsymsReader::next() {
  if (take_usual_line()) return &line_;
  while (const auto text = lines_.next()) {
    if (const auto line = parse_any_line(*text)) return &(line_ = *line);
    if (!trim(*text).empty() && malformed_lines_++ == 0) first_malformed_line_ = lines_.number();
  }
  return nullptr;
}

/// Every report of a kernel waits for the whole list, so a line just as a 64-bit kernel writes it is read by words.
bool KallsymsReader::take_usual_line() {
  constexpr std::size_t name_start = 19;
  const std::string_view text = lines_.rest();
  // Where the word from `at` ends, unless that is in the last few bytes.
  const auto end_of_word = [&](std::size_t at) {
    for (; at + 8 < text.size(); at += 8) {
      const std::uint64_t bytes = eight_bytes_at(text, at);
      if (const std::uint64_t blanks = (bytes - '!' * each_byte) & ~bytes & 0x80 * each_byte; blanks != 0)
        return at + static_cast<std::size_t>(std::countr_zero(blanks)) / 8;
    }
    return std::size_t{0};
  };
  std::size_t end = end_of_word(name_start);
  if (end <= name_start || text[16] != ' ' || text[17] <= ' ' || text[18] != ' ') return false;
  std::uint64_t wrong = 0;
  line_.address =
      value_of_digits(eight_bytes_at(text, 0), wrong) << 32 | value_of_digits(eight_bytes_at(text, 8), wrong);
  line_.type = text[17];
  line_.name = {&text[name_start], end - name_start};
  line_.module = {};
  if (text[end] == '\t' && text[end + 1] == '[') {
    const std::size_t start = end + 2;
    end = end_of_word(start);
    if (end <= start || text[end - 1] != ']') return false;
    line_.module = {&text[start], end - 1 - start};
  }
  if (wrong != 0 || text[end] != '\n') return false;
  lines_.skip_line(end);
  return true;
}

}  // namespace hodo::symbols
