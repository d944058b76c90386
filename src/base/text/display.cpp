#include "base/text/display.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cwchar>
#include <limits>
#include <numeric>
#include <utility>

#include "base/text/escape.hpp"
#include "base/text/text.hpp"
#include "base/text/utf8.hpp"

namespace hodo {
namespace {

constexpr std::size_t column_gap = 2;

/// wcwidth() follows the thread's locale, which belongs to the program that we are part of, and may not be Unicode's.
std::size_t columns_of_character(std::string_view character) {
  static const locale_t unicode = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (unicode == nullptr) return 1;
  auto code = static_cast<unsigned char>(character[0]) & (0x7FU >> character.size());
  for (const char byte : character.substr(1)) code = code << 6 | (static_cast<unsigned char>(byte) & 0x3FU);
  const locale_t before = ::uselocale(unicode);
  const int columns = ::wcwidth(static_cast<wchar_t>(code));
  ::uselocale(before);
  return columns < 0 ? 1 : static_cast<std::size_t>(columns);
}

struct TextExtent {
  std::size_t bytes = 0;
  std::size_t columns = 0;
};

/// The longest start of `text` that fits. Combining marks take no room, so they stay with their letter.
TextExtent start_that_fits(std::string_view text, std::size_t width) {
  if (is_plain_ascii(text)) return {std::min(text.size(), width), std::min(text.size(), width)};
  TextExtent start;
  while (start.bytes < text.size()) {
    // A stray byte is shown as one replacement character.
    const auto length = is_ascii(text[start.bytes]) ? 0 : multibyte_length(text.substr(start.bytes));
    const auto columns = length == 0 ? 1 : columns_of_character(text.substr(start.bytes, length));
    if (columns > width - start.columns) break;
    start.bytes += length == 0 ? 1 : length;
    start.columns += columns;
  }
  return start;
}

/// Several times as fast as fmt, which shows in a table of thousands of functions.
std::string with_decimals(double value, int decimals, std::string_view suffix) {
  std::array<char, std::numeric_limits<double>::max_exponent10 + 8> digits;
  return std::string{digits.begin(),
                     std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed, decimals).ptr}
      .append(suffix);
}

std::string three_digits(double value, std::string_view unit) {
  const double size = std::abs(value);
  return with_decimals(value, size < 9.995 ? 2 : size < 99.95 ? 1 : 0, " ").append(unit);
}

}  // namespace

std::string with_commas(std::uint64_t number) {
  std::string text = std::to_string(number);
  for (auto at = text.size(); at > 3; at -= 3) text.insert(at - 3, 1, ',');
  return text;
}

std::string counted(std::uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(number), noun, number == 1 ? "" : "s");
}

std::string duration_text(double nanoseconds) {
  const double size = std::abs(nanoseconds);
  if (size < 999.5) return with_decimals(nanoseconds, 0, " ns");
  if (size < 999.5e3) return three_digits(nanoseconds / 1e3, "us");
  if (size < 999.5e6) return three_digits(nanoseconds / 1e6, "ms");
  return three_digits(nanoseconds / 1e9, "s");
}

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  auto value = static_cast<double>(bytes) / 1024;
  for (const char* unit : {"KiB", "MiB", "GiB"}) {
    if (value < 1024) return three_digits(value, unit);
    value /= 1024;
  }
  return three_digits(value, "TiB");
}

std::string percent_text(std::uint64_t part, std::uint64_t whole) {
  return with_decimals(whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole), 2, "%");
}

std::size_t display_width(std::string_view text) { return start_that_fits(text, SIZE_MAX).columns; }

std::string fit_width(std::string_view text, std::size_t width) {
  // No character takes more columns than bytes.
  if (text.size() <= width || start_that_fits(text, width).bytes == text.size()) return std::string{text};
  if (width == 0) return {};
  return std::string{text.substr(0, start_that_fits(text, width - 1).bytes)} + "…";
}

std::size_t padding_for(std::string_view text, std::size_t width) {
  return width - std::min(width, display_width(text));
}

void append_wrapped(TextBuffer& out, std::string_view text, std::size_t indent, std::size_t width) {
  std::size_t column = indent;
  for (const auto word : split(text, " \n")) {
    if (column > indent && width > 0 && column + 1 + display_width(word) > width) {
      out.append('\n');
      out.fill(indent);
      column = indent;
    } else if (column > indent) {
      out.append(' ');
      ++column;
    }
    out.append(word);
    column += display_width(word);
  }
  out.append('\n');
}

void Table::add_row(std::vector<std::string> cells) {
  cells.resize(columns_.size());
  rows_.push_back(std::move(cells));
}

std::vector<std::string> Table::titles() const {
  std::vector<std::string> titles;
  titles.reserve(columns_.size());
  for (const auto& column : columns_) titles.push_back(column.title);
  return titles;
}

std::vector<std::size_t> Table::column_widths(std::size_t width) const {
  constexpr std::size_t narrowest = 10;
  std::vector<std::size_t> widths;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    widths.push_back(display_width(printable(columns_[i].title)));
  }
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], is_plain_ascii(row[i]) ? row[i].size() : display_width(printable(row[i])));
  }
  auto total = std::accumulate(widths.begin(), widths.end(), column_gap * (widths.size() - 1));
  for (; width > 0 && total > width; --total) {
    std::size_t* widest = nullptr;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (columns_[i].align == Align::left && widths[i] > (widest ? *widest : narrowest)) widest = &widths[i];
    }
    if (widest == nullptr) break;
    --*widest;
  }
  return widths;
}

void Table::write_text(TextBuffer& out, std::size_t width) const {
  const auto widths = column_widths(width);
  std::string fitted;
  const auto write_row = [&](const std::vector<std::string>& cells) {
    std::size_t owed = 0;  // Spaces are written only before text, so that no line ends in them.
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const bool is_ready = cells[i].size() <= widths[i] && is_plain_ascii(cells[i]);
      const std::string_view cell = is_ready ? cells[i] : fitted = fit_width(printable(cells[i]), widths[i]);
      const auto slack = is_ready ? widths[i] - cell.size() : padding_for(cell, widths[i]);
      const bool at_right = columns_[i].align == Align::right;
      owed += at_right ? slack : 0;
      if (!cell.empty()) out.fill(std::exchange(owed, 0));
      out.append(cell);
      owed += column_gap + (at_right ? 0 : slack);
    }
    out.append('\n');
  };
  if (std::any_of(columns_.begin(), columns_.end(), [](const Column& column) { return !column.title.empty(); })) {
    write_row(titles());
  }
  for (const auto& row : rows_) write_row(row);
}

void Table::write_csv(TextBuffer& out) const {
  const auto write_row = [&](const std::vector<std::string>& cells) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (i > 0) out.append(',');
      append_csv_field(out, cells[i]);
    }
    out.append('\n');
  };
  write_row(titles());
  for (const auto& row : rows_) write_row(row);
}

}  // namespace hodo
