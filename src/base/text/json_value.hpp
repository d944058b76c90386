#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hodo {

/// Parsed JSON. It keeps the parser's heavy headers out of every other file.
/// Looking up what is absent gives null, so `json["a"][0]["b"].to_uint()` needs one check.
class JsonValue {
 public:
  enum class Kind { null, boolean, number, string, array, object };
  static constexpr std::size_t max_depth = 64;

  /// Throws an Error that names `file_name`, the place and the cause.
  [[nodiscard]] static JsonValue parse(std::string_view text, std::string_view file_name);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is_null() const { return kind_ == Kind::null; }
  [[nodiscard]] bool is_array() const { return kind_ == Kind::array; }
  [[nodiscard]] bool is_object() const { return kind_ == Kind::object; }

  /// The elements of an array, or the values of an object in their order.
  [[nodiscard]] const std::vector<JsonValue>& items() const { return items_; }
  /// This value's name in its object.
  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] const JsonValue& operator[](std::string_view name) const;
  [[nodiscard]] const JsonValue& operator[](std::size_t index) const;

  /// A string's content; empty for other kinds.
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] std::optional<bool> to_bool() const;
  [[nodiscard]] std::optional<double> to_double() const;
  /// Nothing unless this is a whole number that is not negative.
  [[nodiscard]] std::optional<std::uint64_t> to_uint() const { return whole_; }

 private:
  friend class JsonBuilder;

  Kind kind_ = Kind::null;
  double number_ = 0;
  std::optional<std::uint64_t> whole_;
  std::string key_;
  std::string text_;
  std::vector<JsonValue> items_;
};

}  // namespace hodo
