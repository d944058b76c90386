#include "base/text/text.hpp"

#include <algorithm>
#include <charconv>
#include <climits>
#include <cmath>
#include <memory>
#include <numeric>

#include "base/text/lines.hpp"

namespace hodo {
namespace {

char lower_letter(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
char upper_letter(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 32) : c; }

bool has_hex_prefix(std::string_view text) { return text.starts_with("0x") || text.starts_with("0X"); }

std::optional<std::uint64_t> parse_digits(std::string_view text, int base) {
  std::uint64_t value = 0;
  const char* end = std::to_address(text.end());
  const auto result = std::from_chars(std::to_address(text.begin()), end, value, base);
  return result.ec == std::errc{} && result.ptr == end ? std::optional{value} : std::nullopt;
}

/// Exact up to `tolerance`, and otherwise only known to be larger.
std::size_t edit_distance(std::string_view from, std::string_view to, std::size_t tolerance) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      const std::size_t replaced = diagonal + (lower_letter(letter) != lower_letter(to[j - 1]) ? 1 : 0);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
    if (*std::min_element(row.begin(), row.end()) > tolerance) break;
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n\v\f";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return text.substr(text.size());
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string to_lower(std::string_view text) {
  std::string result{text};
  for (char& c : result) c = lower_letter(c);
  return result;
}

std::string to_upper(std::string_view text) {
  std::string result{text};
  for (char& c : result) c = upper_letter(c);
  return result;
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                    [](char a, char b) { return lower_letter(a) == lower_letter(b); });
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const auto end = std::min(text.find_first_of(separators), text.size());
    if (const auto piece = trim(text.substr(0, end)); !piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  for (LineReader reader{text}; const auto line = reader.next();) lines.push_back(*line);
  return lines;
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text) {
  return has_hex_prefix(text) ? parse_hex(text) : parse_digits(text, 10);
}

std::optional<std::uint64_t> parse_hex(std::string_view text) {
  return parse_digits(text.substr(has_hex_prefix(text) ? 2 : 0), 16);
}

std::optional<double> parse_double(std::string_view text) {
  double value = 0;
  const char* end = std::to_address(text.end());
  const auto result = std::from_chars(std::to_address(text.begin()), end, value);
  return result.ec == std::errc{} && result.ptr == end && std::isfinite(value) ? std::optional{value} : std::nullopt;
}

std::optional<std::chrono::nanoseconds> parse_duration(std::string_view text, std::chrono::nanoseconds bare_unit) {
  static constexpr std::pair<std::string_view, double> units[] = {{"ns", 1},   {"us", 1e3},   {"ms", 1e6},  {"s", 1e9},
                                                                  {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
  text = trim(text);
  const auto digits = text.find_last_of("0123456789.") + 1;
  const auto number = parse_double(text.substr(0, digits));
  const auto suffix = trim(text.substr(digits));
  double unit = suffix.empty() ? static_cast<double>(bare_unit.count()) : 0;
  for (const auto& [name, nanoseconds] : units) {
    if (equal_ignoring_case(suffix, name)) unit = nanoseconds;
  }
  if (!number || unit == 0 || *number < 0 || *number * unit > 4e18) return std::nullopt;
  return std::chrono::nanoseconds{std::llround(*number * unit)};
}

std::optional<std::vector<int>> parse_number_list(std::string_view text) {
  constexpr std::uint64_t most = 65'536;
  std::vector<int> numbers;
  for (const auto piece : split(text, ",")) {
    const auto dash = piece.find('-');
    const auto first = parse_unsigned(trim(piece.substr(0, dash)));
    const auto last = dash == std::string_view::npos ? first : parse_unsigned(trim(piece.substr(dash + 1)));
    if (!first || !last || *last < *first || *last > INT_MAX || numbers.size() + (*last - *first) >= most) {
      return std::nullopt;
    }
    for (auto number = *first; number <= *last; ++number) numbers.push_back(static_cast<int>(number));
  }
  return numbers;
}

std::vector<std::string> closest_names(std::string_view typed, std::span<const std::string> candidates,
                                       std::size_t most) {
  const std::size_t tolerance = std::clamp<std::size_t>(typed.size() / 3, 2, 8);
  std::vector<std::pair<std::size_t, std::string>> ranked;
  for (const auto& candidate : candidates) {
    if (std::max(typed.size(), candidate.size()) - std::min(typed.size(), candidate.size()) > tolerance) continue;
    if (const auto distance = edit_distance(typed, candidate, tolerance); distance <= tolerance) {
      ranked.emplace_back(distance, candidate);
    }
  }
  std::sort(ranked.begin(), ranked.end());
  ranked.erase(std::unique(ranked.begin(), ranked.end()), ranked.end());
  std::vector<std::string> names;
  for (auto& entry : std::span{ranked}.first(std::min(most, ranked.size()))) names.push_back(std::move(entry.second));
  return names;
}

}  // namespace hodo
