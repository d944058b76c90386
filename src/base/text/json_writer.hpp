#pragma once

#include <concepts>
#include <optional>
#include <string_view>
#include <vector>

#include "base/core/text_buffer.hpp"
#include "base/ledger.hpp"

namespace hodo {

/// The "format_version" of every JSON result.
inline constexpr int json_format_version = 1;

/// Streams JSON. Containers nested deeper than `line_depth` stay on one line.
class JsonWriter {
 public:
  explicit JsonWriter(TextBuffer& out, std::size_t line_depth = 2) : out_{out}, line_depth_{line_depth} {}

  JsonWriter& begin_object() { return begin('{', '}'); }
  JsonWriter& begin_array() { return begin('[', ']'); }
  JsonWriter& begin_object(std::string_view name) { return key(name).begin_object(); }
  JsonWriter& begin_array(std::string_view name) { return key(name).begin_array(); }
  /// Closes the innermost object or array.
  JsonWriter& end();

  /// Opens a result's object with its "format_version"; `end_result` adds its "warnings" and closes it.
  JsonWriter& begin_result();
  void end_result(const Ledger& ledger);
  JsonWriter& warnings(const Ledger& ledger);

  JsonWriter& key(std::string_view name);
  JsonWriter& null() { return literal("null"); }
  JsonWriter& value(std::string_view text);
  JsonWriter& value(const char* text) { return value(std::string_view{text}); }
  JsonWriter& value(bool truth) { return literal(truth ? "true" : "false"); }
  /// A value that is not finite is null.
  JsonWriter& value(double number);
  template <std::integral Integer>
  JsonWriter& value(Integer number) {
    separate();
    out_.decimal(number);
    return *this;
  }
  template <class T>
  JsonWriter& value(const std::optional<T>& maybe) {
    return maybe ? value(*maybe) : null();
  }
  template <class T>
  JsonWriter& field(std::string_view name, const T& content) {
    return key(name).value(content);
  }

 private:
  JsonWriter& begin(char opener, char closer);
  JsonWriter& literal(std::string_view text);
  void separate();

  TextBuffer& out_;
  std::size_t line_depth_;
  std::vector<char> closers_;
  bool first_ = true;
  bool after_key_ = false;
};

}  // namespace hodo
