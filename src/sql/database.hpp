// SQL over a table of samples.
#pragma once

#include <exception>
#include <memory>
#include <span>
#include <variant>

#include "base/io/output.hpp"
#include "sql/schema.hpp"

namespace hodo::sql {

/// What the statements read, besides the samples' own functions.
struct Needs {
  bool stacks = false;
  bool waits = false;
  bool calls = false;
  bool fields = false;
  /// Samples that differ in nothing that is read but their periods may be one row, which is repeated if they are
  /// counted.
  bool only_sums = false;
};

/// Null, a number or a text.
using Value = std::variant<std::monostate, std::int64_t, double, std::string_view>;

class Database {
 public:
  /// `tabulate` is called at most once, when the first row is wanted.
  Database(std::function<store::SampleTable(const Needs&)> tabulate, Bytes tracing_data);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;

  /// Runs each statement. Only the last may give rows: `begin` gets its columns' names, and `take` each row. Throws a
  /// UsageError for bad SQL.
  void run(const std::string& statements, const std::function<void(std::span<const std::string>)>& begin,
           const std::function<void(std::span<const Value>)>& take);
  /// A database file with the same tables.
  void write_copy(Output& out);

  [[nodiscard]] const Ledger& ledger();

 private:
  void fill();
  void note_read(std::string_view table, std::string_view column);
  void note_call(std::string_view function);
  void check(int status) const;
  [[nodiscard]] std::string stack_text(std::int64_t id);

  std::function<store::SampleTable(const Needs&)> tabulate_;
  Bytes tracing_data_;
  Needs needs_;
  bool calls_sum_ = false;
  bool calls_count_ = false;
  bool needs_single_samples_ = false;
  std::optional<Contents> contents_;
  std::exception_ptr failure_;
  std::vector<Table> tables_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace hodo::sql
