// Tables that people type, or save from a spreadsheet. Files that programs write have a fixed grammar instead.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace hodo {

struct TypedColumn {
  std::string_view title;
  std::string_view other_title{};
  bool is_optional = false;  ///< A row of titles need not have it.
};

struct TableShape {
  std::span<const TypedColumn> columns;  ///< In the order that holds until a row of titles gives another.
  /// Spaces separate cells too, as well as commas, semicolons and tabs. The last cell then takes the rest of the line.
  bool spaces_separate = false;
};

/// A column is an index into the shape's. A cell that the row lacks is empty.
struct TypedRow {
  std::string_view line;
  std::span<const std::string_view> cells;  ///< One for each column, with their quotes.

  /// With plain spaces and punctuation, for numbers and keywords.
  [[nodiscard]] std::string plain(std::size_t column) const;
  /// With whatever characters it has, for paths.
  [[nodiscard]] std::string verbatim(std::size_t column) const;
};

/// Calls `take` for each row but empty ones, # comments and titles. An Error from `take` comes out with the name of the
/// file and the line, unless the first row of titles follows: what cannot be read above that is the table's heading.
void read_typed_table(std::string_view text, std::string_view file_name, const TableShape& shape,
                      const std::function<void(const TypedRow&)>& take);

}  // namespace hodo
