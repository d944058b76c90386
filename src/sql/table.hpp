// A table as SQLite sees it: functions of the row's number, over values that stay where they are.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

struct sqlite3;
struct sqlite3_context;

namespace hodo::sql {

inline constexpr std::int64_t null = INT64_MIN;

struct Column {
  std::string_view name;
  /// A whole number, or with `text`, a code that is small and not negative. It may be `null`.
  std::function<std::int64_t(std::size_t row)> number;
  std::function<std::string_view(std::int64_t code)> text{};
  /// In place of both, for values of mixed types.
  std::function<void(std::size_t row, sqlite3_context* result)> any{};
  bool is_sum = false;  ///< It is 0 in all repeats of a row but the first.
};

struct Table {
  std::string_view name;
  /// Called before any column is, and only when a statement runs.
  std::function<std::size_t()> size;
  std::vector<Column> columns;
  std::size_t likely_size = 0;  ///< For planning joins.
  /// If set, how often a row is given.
  std::function<std::uint64_t(std::size_t row)> repeats{};
};

/// Makes it a virtual table of that name. It must outlive the connection.
void add_virtual_table(sqlite3* connection, const Table& table);

}  // namespace hodo::sql
