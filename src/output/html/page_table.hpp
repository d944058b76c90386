#pragma once

#include <string>
#include <variant>
#include <vector>

#include "base/core/hash_map.hpp"
#include "base/text/json_writer.hpp"

namespace hodo::output {

/// A table whose columns appear as rows first name them.
class PageTable {
 public:
  explicit PageTable(std::string title, std::string note = {}) : title_{std::move(title)}, note_{std::move(note)} {}

  void add_row() { rows_.emplace_back(); }
  /// An empty text or a missing number makes no column by itself.
  void set(const std::string& column, const std::string& text) {
    if (!text.empty()) cell(column) = text;
  }
  void set(const std::string& column, std::optional<double> number) {
    if (number) cell(column) = *number;
  }
  void set_whole(const std::string& column, std::uint64_t number) { cell(column) = static_cast<double>(number); }

  /// Shown as a duration, and sorted as a number.
  void set_time(const std::string& column, auto nanoseconds) {
    cell(column + " [ns]") = static_cast<double>(nanoseconds);
  }
  /// A cell that is not shown, and says where a click on the row leads: see `RowLink` in tables.js.
  template <class Value>
  void link(const std::string& kind, Value value) {
    cell("#" + kind) = Cell{value};
  }

  void write(JsonWriter& json) const {
    if (rows_.empty()) return;
    json.begin_object().field("title", title_).field("note", note_).begin_array("columns");
    for (const auto& column : columns_) json.value(column);
    json.end().begin_array("rows");
    for (const auto& row : rows_) {
      json.begin_array();
      for (const auto& value : row) std::visit([&](const auto& content) { json.value(content); }, value);
      json.end();
    }
    json.end().end();
  }

 private:
  using Cell = std::variant<std::optional<double>, std::string>;

  Cell& cell(const std::string& column) {
    const auto [found, added] = indices_.try_emplace(column, columns_.size());
    if (added) columns_.push_back(column);
    rows_.back().resize(columns_.size());
    return rows_.back()[found->second];
  }

  std::string title_;
  std::string note_;
  std::vector<std::string> columns_;
  HashMap<std::string, std::size_t> indices_;
  std::vector<std::vector<Cell>> rows_;
};

}  // namespace hodo::output
