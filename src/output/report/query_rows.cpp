#include "output/report/query_rows.hpp"

#include <algorithm>

#include "base/text/display.hpp"
#include "base/text/escape.hpp"
#include "base/text/json_writer.hpp"

namespace hodo::output {
namespace {

std::string text_of(const sql::Value& value) {
  return std::visit(
      []<class Content>(const Content& content) {
        if constexpr (std::is_same_v<Content, std::monostate>) {
          return std::string{};
        } else {
          return fmt::format("{}", content);
        }
      },
      value);
}

class RowsText final : public RowsView {
 public:
  explicit RowsText(Output& out) : out_{out} {}
  void begin(std::span<const std::string> names) override {
    for (const std::string& name : names) columns_.push_back({printable(name), Table::Align::right});
  }
  void add(std::span<const sql::Value> values) override {
    std::ranges::transform(values, std::back_inserter(rows_.emplace_back()), text_of);
    for (std::size_t column = 0; column < values.size(); ++column) {
      if (std::holds_alternative<std::string_view>(values[column])) columns_[column].align = Table::Align::left;
    }
  }
  void finish(const Ledger& /*ledger*/) override {
    Table table{columns_};
    for (auto& cells : rows_) table.add_row(std::move(cells));
    table.write_text(out_, out_.terminal_width());
  }

 private:
  Output& out_;
  std::vector<Table::Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

class RowsJson final : public RowsView {
 public:
  explicit RowsJson(Output& out) : out_{out}, json_{out} {}
  void begin(std::span<const std::string> names) override {
    // A join may give two columns one name, and an object can hold only one of them.
    for (const std::string& name : names) {
      const auto namesakes = std::ranges::count(names.first(names_.size()), name);
      names_.push_back(namesakes == 0 ? name : fmt::format("{}:{}", name, namesakes));
    }
    json_.begin_result().begin_array("rows");
  }
  void add(std::span<const sql::Value> values) override {
    json_.begin_object();
    for (std::size_t column = 0; column < values.size(); ++column) {
      json_.key(names_[column]);
      std::visit(
          [&]<class Content>(const Content& content) {
            if constexpr (std::is_same_v<Content, std::monostate>) {
              json_.null();
            } else {
              json_.value(content);
            }
          },
          values[column]);
    }
    json_.end();
    out_.spill();
  }
  void finish(const Ledger& ledger) override { json_.end().end_result(ledger); }

 private:
  Output& out_;
  JsonWriter json_;
  std::vector<std::string> names_;
};

class RowsCsv final : public RowsView {
 public:
  explicit RowsCsv(Output& out) : out_{out} {}
  void begin(std::span<const std::string> names) override { add(std::vector<sql::Value>{names.begin(), names.end()}); }
  void add(std::span<const sql::Value> values) override {
    for (const sql::Value& value : values) {
      const auto* text = std::get_if<std::string_view>(&value);
      text != nullptr ? append_csv_field(out_, *text) : out_.append(text_of(value));
      out_.append(&value == &values.back() ? '\n' : ',');
    }
    out_.spill();
  }
  void finish(const Ledger& /*ledger*/) override {}

 private:
  Output& out_;
};

}  // namespace

std::unique_ptr<RowsView> rows_text_view(Output& out) { return std::make_unique<RowsText>(out); }
std::unique_ptr<RowsView> rows_json_view(Output& out) { return std::make_unique<RowsJson>(out); }
std::unique_ptr<RowsView> rows_csv_view(Output& out) { return std::make_unique<RowsCsv>(out); }

}  // namespace hodo::output
