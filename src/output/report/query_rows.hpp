// The rows of `hodo query`.
#pragma once

#include <memory>

#include "sql/database.hpp"

namespace hodo::output {

class RowsView {
 public:
  virtual ~RowsView() = default;
  virtual void begin(std::span<const std::string> names) = 0;
  virtual void add(std::span<const sql::Value> values) = 0;
  virtual void finish(const Ledger& ledger) = 0;
};

[[nodiscard]] std::unique_ptr<RowsView> rows_text_view(Output& out);
[[nodiscard]] std::unique_ptr<RowsView> rows_json_view(Output& out);
[[nodiscard]] std::unique_ptr<RowsView> rows_csv_view(Output& out);

}  // namespace hodo::output
