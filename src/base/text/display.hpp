#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/text_buffer.hpp"

// Text for people to read.

namespace hodo {

/// "1,234,567"
[[nodiscard]] std::string with_commas(std::uint64_t number);
/// "1 sample", "2,000 samples"
[[nodiscard]] std::string counted(std::uint64_t number, std::string_view noun);
/// "1.50 ms"
[[nodiscard]] std::string duration_text(double nanoseconds);
/// "12.3 MiB"
[[nodiscard]] std::string size_text(std::uint64_t bytes);
/// "5.41%"; "0.00%" where `whole` is 0.
[[nodiscard]] std::string percent_text(std::uint64_t part, std::uint64_t whole);

/// The columns that UTF-8 text takes on a terminal, by wcwidth() and whatever the locale: two for a CJK character or
/// an emoji, none for a combining mark. Where C.UTF-8 is not installed, every character takes one.
[[nodiscard]] std::size_t display_width(std::string_view text);
/// `text`, or as much of it and an ellipsis as fits in `width` columns.
[[nodiscard]] std::string fit_width(std::string_view text, std::size_t width);
/// The spaces that bring `text` up to `width` columns. fmt and TextBuffer pad by other measures, which suit only ASCII.
[[nodiscard]] std::size_t padding_for(std::string_view text, std::size_t width);
/// Appends `text` broken at spaces to fit `width` (0: any), with `indent` before all lines but the first, which is
/// taken to start at that column.
void append_wrapped(TextBuffer& out, std::string_view text, std::size_t indent, std::size_t width);

/// Aligned columns, or CSV. Cells may hold any bytes.
class Table {
 public:
  enum class Align { left, right };
  struct Column {
    std::string title;
    Align align = Align::left;
  };

  explicit Table(std::vector<Column> columns) : columns_{std::move(columns)} {}
  void add_row(std::vector<std::string> cells);
  [[nodiscard]] bool empty() const { return rows_.empty(); }

  /// With a `width`, the widest left-aligned columns are cut until the table fits. Empty titles give no heading.
  void write_text(TextBuffer& out, std::size_t width = 0) const;
  void write_csv(TextBuffer& out) const;

 private:
  [[nodiscard]] std::vector<std::string> titles() const;
  [[nodiscard]] std::vector<std::size_t> column_widths(std::size_t width) const;

  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace hodo
