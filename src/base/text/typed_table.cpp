#include "base/text/typed_table.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "base/text/lines.hpp"
#include "base/text/typed_text.hpp"

namespace hodo {
namespace {

using TypedCells = std::vector<std::string_view>;

// These bound the work on a file that is no table.
constexpr std::size_t max_typed_cells = 256;
constexpr std::size_t max_heading_lines = 20;

/// The first place outside double quotes where `is_wanted` holds for the rest of `text`, or else its size.
template <class Predicate>
std::size_t find_unquoted(std::string_view text, Predicate is_wanted) {
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') is_quoted = !is_quoted;
    if (!is_quoted && is_wanted(text.substr(at))) return at;
  }
  return text.size();
}

/// The trimmed cells, up to the last that is not empty. With ' ', any run of spaces is one separator.
TypedCells cut_into_cells(std::string_view line, char separator) {
  const auto separator_length = [separator](std::string_view rest) -> std::size_t {
    return separator == ' ' ? space_length(rest) : rest.starts_with(separator) ? 1 : 0;
  };
  TypedCells cells;
  while (!line.empty()) {
    const auto end = cells.size() + 1 < max_typed_cells ? find_unquoted(line, separator_length) : line.size();
    const auto cell = trim_typed(line.substr(0, end));
    if (!cell.empty() || separator != ' ') cells.push_back(cell);
    line.remove_prefix(end + separator_length(line.substr(end)));
  }
  while (!cells.empty() && (cells.back().empty() || cells.back() == "\"\"")) cells.pop_back();
  return cells;
}

/// The line's first comma, semicolon or tab is its separator. Spreadsheets use the second where the first is the
/// decimal mark.
TypedCells cells_of_line(std::string_view line, const TableShape& shape) {
  if (shape.spaces_separate) line = trim_typed(line);
  const auto first = find_unquoted(line, [](auto rest) { return rest[0] == ',' || rest[0] == ';' || rest[0] == '\t'; });
  const char separator = first < line.size() ? line[first] : ',';
  auto cells = cut_into_cells(line, separator);
  if (!shape.spaces_separate || cells.empty()) return cells;
  const bool space_comes_first = find_unquoted(cells[0], space_length) < cells[0].size();
  const bool tabs_only_align =
      separator == '\t' && (cells.size() < shape.columns.size() || std::count(cells.begin(), cells.end(), "") != 0);
  return space_comes_first || tabs_only_align ? cut_into_cells(line, ' ') : cells;
}

std::string unquoted_cell(std::string_view cell) {
  if (cell.size() < 2 || !cell.starts_with('"') || !cell.ends_with('"')) return std::string{cell};
  cell = trim_typed(cell.substr(1, cell.size() - 2));
  std::string text;
  for (; !cell.empty(); cell.remove_prefix(cell.starts_with("\"\"") ? 2 : 1)) text += cell.front();
  return text;
}

std::string plain_cell(std::string_view cell) { return unquoted_cell(with_plain_punctuation(with_plain_spaces(cell))); }

/// Where each column stands, if this is a row of titles. An absent one is past the end of every row.
std::optional<std::vector<std::size_t>> positions_by_title(const TypedCells& cells, const TableShape& shape) {
  std::vector<std::size_t> positions;
  for (const TypedColumn& column : shape.columns) {
    const auto found = std::find_if(cells.begin(), cells.end(), [&](std::string_view cell) {
      const auto title = plain_cell(cell);
      return is_same_title(title, column.title) ||
             (!column.other_title.empty() && is_same_title(title, column.other_title));
    });
    if (found == cells.end() && !column.is_optional) return std::nullopt;
    positions.push_back(found == cells.end() ? SIZE_MAX : static_cast<std::size_t>(found - cells.begin()));
  }
  return positions;
}

}  // namespace

std::string TypedRow::plain(std::size_t column) const { return plain_cell(cells[column]); }

std::string TypedRow::verbatim(std::size_t column) const { return unquoted_cell(cells[column]); }

void read_typed_table(std::string_view text, std::string_view file_name, const TableShape& shape,
                      const std::function<void(const TypedRow&)>& take) {
  require_plain_text(text, file_name);
  std::size_t width = shape.columns.size();
  std::vector<std::size_t> positions(width);
  std::iota(positions.begin(), positions.end(), 0);
  TypedCells in_order(width);
  bool has_titles = false;
  std::vector<Error> refusals;
  for (LineReader lines{text}; const auto line = lines.next();) {
    auto cells = cells_of_line(*line, shape);
    if (cells.empty() || cells[0].starts_with('#') || cells[0].starts_with("\"#")) continue;
    if (auto titled = positions_by_title(cells, shape)) {
      positions = std::move(*titled);
      width = cells.size();
      has_titles = true;
      refusals.clear();
      continue;
    }
    if (shape.spaces_separate && cells.size() > width)
      cells[width - 1] = {cells[width - 1].begin(), cells.back().end()};
    for (std::size_t column = 0; column < positions.size(); ++column) {
      in_order[column] = positions[column] < cells.size() ? cells[positions[column]] : "";
    }
    try {
      take({*line, in_order});
    } catch (const Error& error) {
      refusals.push_back(typed_file_error(file_name, lines.number(), error.what(), error.remedy()));
      if (has_titles || refusals.size() > max_heading_lines) break;
    }
  }
  if (!refusals.empty()) throw Error{refusals.front()};
}

}  // namespace hodo
