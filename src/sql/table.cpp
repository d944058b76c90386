// SQLite can make no index of a virtual table, so this keeps orders of the rows itself. They serve joins, ranges and
// GROUP BY, which would otherwise sort every sample's name.
#include "sql/table.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <map>
#include <numeric>
#include <span>

namespace hodo::sql {
namespace {

using RowOrder = std::vector<std::uint32_t>;

struct VirtualTable : sqlite3_vtab {
  const Table& table;
  std::map<std::string, RowOrder, std::less<>>
      orders{};  ///< By their columns, a letter for each: a capital if it descends.

  [[nodiscard]] const Column& column(char letter) const {
    return table.columns[static_cast<std::size_t>(std::tolower(letter) - 'a')];
  }
};

struct RowCursor : sqlite3_vtab_cursor {
  const RowOrder* order = nullptr;  ///< Null for the table's own.
  std::size_t place = 0;
  std::size_t end = 0;
  std::uint64_t repeat = 0;
  std::uint64_t repeats = 1;
  /// A column's numbers from one place on. An order's rows lie far apart, and fetched together their misses overlap.
  struct Block {
    std::size_t first = 0;
    std::size_t size = 0;
    std::array<std::int64_t, 128> numbers;
  };
  std::vector<Block> blocks;

  [[nodiscard]] std::int64_t number(const Column& column, std::size_t index) {
    if (order == nullptr) return column.number(place);
    Block& block = blocks[index];
    if (place - block.first >= block.size) {
      block.first = place;
      block.size = std::min(block.numbers.size(), end - place);
      for (std::size_t step = 0; step < block.size; ++step) block.numbers[step] = column.number((*order)[place + step]);
    }
    return block.numbers[place - block.first];
  }
  [[nodiscard]] VirtualTable& table() const { return *static_cast<VirtualTable*>(pVtab); }
  [[nodiscard]] std::size_t row() const { return order != nullptr ? (*order)[place] : place; }

  void go_to(std::size_t next) {
    place = next;
    repeat = 0;
    repeats = table().table.repeats && place < end ? table().table.repeats(row()) : 1;
  }
  void advance() {
    if (++repeat == repeats) go_to(place + 1);
  }
};

/// A counting sort, by the rank of each code's text.
void sort_by_text(RowOrder& rows, const Column& column) {
  std::vector<std::uint32_t> codes(rows.size());  // 0 is null.
  std::vector<std::uint32_t> counts(1);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::int64_t code = column.number(row);
    codes[row] = code == null ? 0 : static_cast<std::uint32_t>(code + 1);
    if (codes[row] >= counts.size()) counts.resize(codes[row] + 1);
    ++counts[codes[row]];
  }
  std::vector<std::pair<std::string_view, std::uint32_t>> texts;
  for (std::uint32_t code = 1; code < counts.size(); ++code) {
    if (counts[code] != 0) texts.emplace_back(column.text(code - 1), code);
  }
  std::ranges::sort(texts);
  std::vector<std::uint32_t> ranks(counts.size());
  std::vector<std::uint32_t> starts{0, counts[0]};
  for (std::size_t index = 0; index < texts.size(); ++index) {
    if (index == 0 || texts[index].first != texts[index - 1].first) starts.push_back(starts.back());
    starts.back() += counts[texts[index].second];
    ranks[texts[index].second] = static_cast<std::uint32_t>(starts.size() - 2);
  }
  for (const std::uint32_t row : RowOrder{rows}) rows[starts[ranks[codes[row]]]++] = row;
}

const RowOrder& order_by(VirtualTable& table, std::string_view letters) {
  if (const auto known = table.orders.find(letters); known != table.orders.end()) return known->second;
  RowOrder rows(table.table.size());
  std::iota(rows.begin(), rows.end(), 0);
  for (auto letter = letters.rbegin(); letter != letters.rend(); ++letter) {
    const Column& column = table.column(*letter);
    // Reversing before and after keeps the order of equal rows.
    const bool descends = std::isupper(*letter) != 0;
    if (descends) std::ranges::reverse(rows);
    if (column.text) {
      sort_by_text(rows, column);
    } else if (!std::ranges::is_sorted(rows, {}, std::ref(column.number))) {
      std::vector<std::int64_t> numbers(rows.size());
      for (std::size_t row = 0; row < rows.size(); ++row) numbers[row] = column.number(row);
      std::ranges::stable_sort(rows, {}, [&](std::uint32_t row) { return numbers[row]; });
    }
    if (descends) std::ranges::reverse(rows);
  }
  return table.orders[std::string{letters}] = std::move(rows);
}

// A plan's number says which bounds its first column has.
constexpr int has_least = 1;
constexpr int has_most = 2;
constexpr int has_value = 4;

int bound_of(const sqlite3_index_info::sqlite3_index_constraint& constraint) {
  switch (constraint.usable != 0 ? constraint.op : 0) {
    case SQLITE_INDEX_CONSTRAINT_EQ: return has_value;
    case SQLITE_INDEX_CONSTRAINT_GT:
    case SQLITE_INDEX_CONSTRAINT_GE: return has_least;
    case SQLITE_INDEX_CONSTRAINT_LT:
    case SQLITE_INDEX_CONSTRAINT_LE: return has_most;
    default: return 0;
  }
}

double share_within(std::string_view column, int bounds) {
  if ((bounds & has_value) != 0) return column == "id" ? 0 : column.ends_with("_id") ? 1e-5 : 0.05;
  return bounds == (has_least | has_most) ? 1e-3 : bounds != 0 ? 0.3 : 1;
}

/// SQLite checks the constraints again, so bounds may be loose.
int plan(sqlite3_vtab* base, sqlite3_index_info* info) {
  const Table& table = static_cast<VirtualTable*>(base)->table;
  const std::span constraints{info->aConstraint, static_cast<std::size_t>(info->nConstraint)};
  double share = 1;
  int bounded = -1;
  for (int number = 0; const Column& column : table.columns) {
    int bounds = 0;
    for (const auto& constraint : constraints)
      bounds |= constraint.iColumn == number && !column.text && !column.any ? bound_of(constraint) : 0;
    if (share_within(column.name, bounds) < share) {
      share = share_within(column.name, bounds);
      info->idxNum = (bounds & has_value) != 0 ? has_value : bounds;
      bounded = number;
    }
    ++number;
  }
  std::string letters;
  if (bounded >= 0) {
    letters = static_cast<char>('a' + bounded);
    for (int argument = 0; const int bound : {has_value, has_least, has_most}) {
      const auto used = std::ranges::find_if(
          constraints, [&](const auto& one) { return one.iColumn == bounded && bound_of(one) == bound; });
      if ((info->idxNum & bound) != 0) info->aConstraintUsage[used - constraints.begin()].argvIndex = ++argument;
    }
  } else if (const std::span terms{info->aOrderBy, static_cast<std::size_t>(info->nOrderBy)};
             std::ranges::all_of(terms, [&](const auto& term) {
               return term.iColumn >= 0 && !table.columns[static_cast<std::size_t>(term.iColumn)].any;
             })) {
    for (const auto& term : terms) letters += static_cast<char>((term.desc != 0 ? 'A' : 'a') + term.iColumn);
    info->orderByConsumed = 1;
  }
  info->idxStr = sqlite3_mprintf("%s", letters.c_str());
  info->needToFreeIdxStr = 1;
  info->estimatedCost = 1 + share * static_cast<double>(table.likely_size);
  info->estimatedRows = static_cast<sqlite3_int64>(info->estimatedCost);
  return info->idxStr != nullptr ? SQLITE_OK : SQLITE_NOMEM;
}

void narrow(RowCursor& cursor, const Column& column, int bound, sqlite3_value* value) {
  const int type = sqlite3_value_numeric_type(value);
  if (type == SQLITE_NULL) cursor.end = cursor.place;
  if (type != SQLITE_INTEGER && type != SQLITE_FLOAT) return;
  const long double limit =
      type == SQLITE_INTEGER ? static_cast<long double>(sqlite3_value_int64(value)) : sqlite3_value_double(value);
  const auto rows = std::span{*cursor.order}.subspan(cursor.place, cursor.end - cursor.place);
  const auto range = std::ranges::equal_range(
      rows, limit, {}, [&](std::uint32_t row) { return static_cast<long double>(column.number(row)); });
  if (bound != has_least) cursor.end = cursor.place + static_cast<std::size_t>(range.end() - rows.begin());
  if (bound != has_most) cursor.place += static_cast<std::size_t>(range.begin() - rows.begin());
}

int begin_rows(sqlite3_vtab_cursor* base, int bounds, const char* letters, int /*count*/, sqlite3_value** values) try {
  auto& cursor = *static_cast<RowCursor*>(base);
  cursor.place = 0;
  cursor.end = cursor.table().table.size();
  cursor.order = *letters != '\0' ? &order_by(cursor.table(), letters) : nullptr;
  cursor.blocks.resize(cursor.table().table.columns.size());
  for (auto& block : cursor.blocks) block.size = 0;
  for (const int bound : {has_value, has_least, has_most}) {
    if ((bounds & bound) != 0) narrow(cursor, cursor.table().column(*letters), bound, *values++);
  }
  cursor.go_to(cursor.place);
  return SQLITE_OK;
} catch (const std::bad_alloc&) {
  return SQLITE_NOMEM;
} catch (const std::exception&) {
  return SQLITE_ABORT;  // Whoever gave `size` has kept the cause.
}

int give_value(sqlite3_vtab_cursor* base, sqlite3_context* result, int index) {
  auto& cursor = *static_cast<RowCursor*>(base);
  const Column& column = cursor.table().table.columns[static_cast<std::size_t>(index)];
  const std::int64_t number = column.any ? null
                              : column.is_sum && cursor.repeat != 0
                                  ? 0
                                  : cursor.number(column, static_cast<std::size_t>(index));
  if (column.any) {
    column.any(cursor.row(), result);
  } else if (number != null && column.text) {
    const std::string_view text = column.text(number);
    sqlite3_result_text(result, text.empty() ? "" : text.data(), static_cast<int>(text.size()), SQLITE_STATIC);
  } else if (number != null) {
    sqlite3_result_int64(result, number);
  }
  return SQLITE_OK;
}

int connect(sqlite3* connection, void* described, int /*count*/, const char* const* /*words*/, sqlite3_vtab** made,
            char** /*error*/) {
  const Table& table = *static_cast<const Table*>(described);
  std::string columns;
  for (const Column& column : table.columns)
    columns += fmt::format("{}{} {}", columns.empty() ? "" : ",", column.name,
                           column.any    ? ""
                           : column.text ? "TEXT"
                                         : "INTEGER");
  const int status = sqlite3_declare_vtab(connection, fmt::format("CREATE TABLE x({})", columns).c_str());
  if (status == SQLITE_OK) *made = new VirtualTable{{}, table};
  return status;
}

constexpr sqlite3_module module{
    .xConnect = connect,
    .xBestIndex = plan,
    .xDisconnect = [](sqlite3_vtab* table) { return delete static_cast<VirtualTable*>(table), SQLITE_OK; },
    .xOpen =
        [](sqlite3_vtab*, sqlite3_vtab_cursor** cursor) {
          return (*cursor = new (std::nothrow) RowCursor{}) != nullptr ? SQLITE_OK : SQLITE_NOMEM;
        },
    .xClose = [](sqlite3_vtab_cursor* cursor) { return delete static_cast<RowCursor*>(cursor), SQLITE_OK; },
    .xFilter = begin_rows,
    .xNext = [](sqlite3_vtab_cursor* cursor) { return static_cast<RowCursor*>(cursor)->advance(), SQLITE_OK; },
    .xEof =
        [](sqlite3_vtab_cursor* cursor) {
          return static_cast<RowCursor*>(cursor)->place >= static_cast<RowCursor*>(cursor)->end ? 1 : 0;
        },
    .xColumn = give_value,
    .xRowid =
        [](sqlite3_vtab_cursor* cursor, sqlite3_int64* row) {
          *row = static_cast<sqlite3_int64>(static_cast<RowCursor*>(cursor)->row());
          return SQLITE_OK;
        }};

}  // namespace

void add_virtual_table(sqlite3* connection, const Table& table) {
  if (sqlite3_create_module(connection, std::string{table.name}.c_str(), &module, const_cast<Table*>(&table)) !=
      SQLITE_OK)
    throw std::bad_alloc{};
}

}  // namespace hodo::sql
