#include "sql/database.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include "base/core/error.hpp"
#include "base/text/escape.hpp"
#include "base/text/text.hpp"
#include "symbols/names.hpp"

namespace hodo::sql {
namespace {

using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

Value value_at(sqlite3_stmt* statement, int column) {
  switch (sqlite3_column_type(statement, column)) {
    case SQLITE_NULL: return {};
    case SQLITE_INTEGER: return static_cast<std::int64_t>(sqlite3_column_int64(statement, column));
    case SQLITE_FLOAT: return sqlite3_column_double(statement, column);
    default: {
      const auto* text = static_cast<const char*>(sqlite3_column_blob(statement, column));
      return std::string_view{text, static_cast<std::size_t>(sqlite3_column_bytes(statement, column))};
    }
  }
}

/// Makes `compute(argument)` the result, unless the argument is null.
void give_text(sqlite3_context* result, sqlite3_value* argument, const auto& compute) try {
  if (sqlite3_value_type(argument) == SQLITE_NULL) return;
  const std::string text = compute();
  sqlite3_result_text(result, text.data(), static_cast<int>(text.size()), SQLITE_TRANSIENT);
} catch (const std::exception& error) {
  sqlite3_result_error(result, error.what(), -1);
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) != 0;
}

/// Whether it is one SELECT from one table, where every sum and every use of `period` is a plain sum(period). SQLite
/// has no way to hand a sum to a table, so this goes by the text, and says no where in doubt.
bool only_sums_periods(std::string_view statement) {
  std::string text = to_lower(statement);
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
  const auto count = [&](std::string_view part) {
    int found = 0;
    for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++found;
    return found;
  };
  const int sums = count("sum(period)");
  return count("period") == sums && count("sum") == sums && count("select") == 1 && count("samples") == 1 &&
         count("over") == 0;
}

/// The names would be most of the file, so there `samples` is a view that takes them from `frames`.
constexpr auto copy_samples = R"(
  CREATE TABLE copy.bare_samples(id INTEGER PRIMARY KEY, event TEXT, time_ns INTEGER, pid INTEGER, tid INTEGER, comm TEXT,
    cpu INTEGER, period INTEGER, region TEXT, stack_id INTEGER);
  INSERT INTO copy.bare_samples SELECT id, utf8(event), time_ns, pid, tid, utf8(comm), cpu, period, utf8(region), stack_id
    FROM main.samples;
  CREATE VIEW copy.samples AS SELECT b.id, event, time_ns, pid, tid, comm, cpu, period, region, symbol, dso, stack_id
    FROM bare_samples b JOIN stacks s ON s.id = stack_id JOIN frames f ON f.id = function_id;)";

}  // namespace

Database::Database(std::function<store::SampleTable(const Needs&)> tabulate, Bytes tracing_data)
    : tabulate_{std::move(tabulate)},
      tracing_data_{tracing_data},
      tables_{make_tables(contents_, [this] { fill(); })},
      connection_{nullptr, sqlite3_close} {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(":memory:", &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(opened);
  check(status);
  tables_.front().repeats = [this](std::size_t row) {
    return needs_.only_sums && calls_count_ ? contents_->table.summed[row] : 1;
  };
  for (const Table& table : tables_) add_virtual_table(opened, table);
  sqlite3_set_authorizer(
      opened,
      [](void* self, int action, const char* first, const char* second, const char*, const char*) {
        if (action == SQLITE_READ) static_cast<Database*>(self)->note_read(first, second);
        if (action == SQLITE_FUNCTION) static_cast<Database*>(self)->note_call(second);
        return SQLITE_OK;
      },
      this);
  const auto add_function = [&](const char* name, void (*compute)(sqlite3_context*, int, sqlite3_value**)) {
    check(
        sqlite3_create_function(opened, name, 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, this, compute, nullptr, nullptr));
  };
  add_function("short", [](sqlite3_context* result, int, sqlite3_value** values) {
    give_text(result, *values,
              [&] { return symbols::shorten(reinterpret_cast<const char*>(sqlite3_value_text(*values))); });
  });
  // Python, for one, refuses a table with text that is not UTF-8.
  add_function("utf8", [](sqlite3_context* result, int, sqlite3_value** values) {
    if (sqlite3_value_type(*values) != SQLITE_TEXT) return sqlite3_result_value(result, *values);
    give_text(result, *values, [&] {
      return valid_utf8({reinterpret_cast<const char*>(sqlite3_value_text(*values)),
                         static_cast<std::size_t>(sqlite3_value_bytes(*values))});
    });
  });
  add_function("folded", [](sqlite3_context* result, int, sqlite3_value** values) {
    give_text(result, *values, [&] {
      return static_cast<Database*>(sqlite3_user_data(result))->stack_text(sqlite3_value_int64(*values));
    });
  });
}

void Database::note_read(std::string_view table, std::string_view column) {
  needs_.stacks |=
      table == "stacks" || table == "frames" || table == "waits" || table == "ledger" || column == "stack_id";
  needs_.waits |= table == "waits";
  needs_.calls |= table == "calls" || table == "threads";
  needs_.fields |= table == "fields";
  if (table.starts_with("sqlite_")) return;  // SQLite reads its own as it declares ours.
  needs_single_samples_ |= table != "samples" || !is_among(column, {"event", "comm", "symbol", "dso", "period"});
}

void Database::note_call(std::string_view function) {
  calls_sum_ |= function == "sum";
  calls_count_ |= function == "count";
  needs_single_samples_ |= !is_among(function, {"sum", "count", "short", "round", "like", "glob"});
}

void Database::fill() try {
  if (!contents_) contents_.emplace(tabulate_(needs_), tracing_data_);
} catch (const std::exception&) {
  failure_ = std::current_exception();
  throw;
}

const Ledger& Database::ledger() {
  fill();
  return contents_->table.account.ledger;
}

std::string Database::stack_text(std::int64_t id) {
  fill();
  const store::SampleTable& table = contents_->table;
  if (id < 0 || static_cast<std::size_t>(id) >= table.stacks.size())
    throw Error{fmt::format("there is no stack {}", id), ""};
  std::vector<std::string_view> names;
  for (auto node = id_at<store::NodeId>(static_cast<std::size_t>(id)); node != store::root_node;
       node = table.stacks[node].parent)
    names.emplace_back(table.catalog[table.catalog[table.stacks[node].frame].name]);
  return fmt::format("{}", fmt::join(names.rbegin(), names.rend(), ";"));
}

void Database::check(int status) const {
  if (failure_) std::rethrow_exception(failure_);
  if (status == SQLITE_NOMEM) throw std::bad_alloc{};
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  std::vector<std::string_view> names;
  for (const Table& table : tables_) names.push_back(table.name);
  throw UsageError{"cannot run the query", sqlite3_errmsg(connection_.get()),
                   fmt::format("the tables are {}; 'hodo query --help' has their columns", fmt::join(names, ", "))};
}

void Database::run(const std::string& statements, const std::function<void(std::span<const std::string>)>& begin,
                   const std::function<void(std::span<const Value>)>& take) {
  bool has_given_rows = false;
  for (const char* rest = statements.c_str(); *rest != '\0';) {
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), rest, -1, &prepared, &rest));
    const Statement statement{prepared, sqlite3_finalize};
    if (!statement) continue;
    if (has_given_rows)
      throw UsageError{"cannot run the query", "a statement follows one that gives rows", "give one SELECT, last"};
    std::vector<std::string> names(static_cast<std::size_t>(sqlite3_column_count(prepared)));
    for (int column = 0; std::string & name : names) name = sqlite3_column_name(prepared, column++);
    has_given_rows = !names.empty();
    // What later statements will read is not known yet.
    if (!has_given_rows) needs_ = {true, true, true, true};
    needs_single_samples_ |= !has_given_rows;
    needs_.only_sums = (calls_sum_ || calls_count_) && !needs_single_samples_ && only_sums_periods(statements);
    std::vector<Value> values(names.size());
    int status = sqlite3_step(prepared);
    check(status);
    if (has_given_rows) begin(names);
    for (; status == SQLITE_ROW; status = sqlite3_step(prepared)) {
      for (int column = 0; Value & value : values) value = value_at(prepared, column++);
      take(values);
    }
    check(status);
  }
  if (!has_given_rows) throw UsageError{"cannot run the query", "no statement gives rows", "end it with a SELECT"};
}

void Database::write_copy(Output& out) {
  needs_ = {true, true, true, true};
  std::string statements = std::string{"ATTACH ':memory:' AS copy;"} + copy_samples;
  for (const Table& table : std::span{tables_}.subspan(1)) {
    std::vector<std::string> columns;
    std::vector<std::string> values;
    for (const Column& column : table.columns) {
      values.push_back(fmt::format("{}({})", column.text || column.any ? "utf8" : "", column.name));
      columns.push_back(fmt::format("{} {}", column.name,
                                    column.name == "id" ? "INTEGER PRIMARY KEY"
                                    : column.any        ? ""
                                    : column.text       ? "TEXT"
                                                        : "INTEGER"));
    }
    statements += fmt::format("CREATE TABLE copy.{0}({1}); INSERT INTO copy.{0} SELECT {2} FROM main.{0};", table.name,
                              fmt::join(columns, ", "), fmt::join(values, ", "));
  }
  check(sqlite3_exec(connection_.get(), statements.c_str(), nullptr, nullptr, nullptr));
  sqlite3_int64 size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> bytes{sqlite3_serialize(connection_.get(), "copy", &size, 0),
                                                              sqlite3_free};
  if (!bytes)
    throw Error{"cannot export to sqlite", "the database would be over 2 GB",
                "narrow it with filters, or use 'hodo script --format csv'"};
  out.write({reinterpret_cast<const char*>(bytes.get()), static_cast<std::size_t>(size)});
}

}  // namespace hodo::sql
