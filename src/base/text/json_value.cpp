#include "base/text/json_value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <nlohmann/json.hpp>

#include "base/core/error.hpp"
#include "base/text/display.hpp"
#include "base/text/text.hpp"
#include "base/text/typed_text.hpp"

namespace hodo {

/// Receives the parser's events.
class JsonBuilder {
 public:
  using Kind = JsonValue::Kind;

  bool null() { return add(Kind::null) != nullptr; }
  bool boolean(bool truth) { return add_number(Kind::boolean, truth ? 1 : 0, std::nullopt); }
  bool number_integer(std::int64_t value) { return add_number(Kind::number, static_cast<double>(value), std::nullopt); }
  bool number_unsigned(std::uint64_t value) { return add_number(Kind::number, static_cast<double>(value), value); }
  bool number_float(double value, const std::string& /*spelling*/) {
    const bool whole = value >= 0 && value < 0x1p53 && value == std::floor(value);
    return add_number(Kind::number, value, whole ? std::optional{static_cast<std::uint64_t>(value)} : std::nullopt);
  }
  bool string(std::string& text) {
    add(Kind::string)->text_ = text;
    return true;
  }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool key(std::string& name) {
    key_ = name;
    return true;
  }
  bool start_object(std::size_t /*size*/) { return open(Kind::object); }
  bool start_array(std::size_t /*size*/) { return open(Kind::array); }
  bool end_object() { return end_array(); }
  bool end_array() {
    open_.pop_back();
    return true;
  }
  bool parse_error(std::size_t bytes_read, const std::string& /*token*/, const std::exception& error) {
    failure_end = bytes_read;
    const std::string_view message = error.what();
    failure = message.substr(message.find(' ') + 1, 200);  // After the library's own error id.
    return false;
  }

  JsonValue root;
  std::string failure;
  std::size_t failure_end = 0;  ///< Just past the byte that the parser stopped at.

 private:
  JsonValue* add(Kind kind) {
    JsonValue& value = open_.empty() ? root : open_.back()->items_.emplace_back();
    value.kind_ = kind;
    value.key_ = std::exchange(key_, {});
    return &value;
  }
  bool add_number(Kind kind, double number, std::optional<std::uint64_t> whole) {
    JsonValue* value = add(kind);
    value->number_ = number;
    value->whole_ = whole;
    return true;
  }
  bool open(Kind kind) {
    open_.push_back(add(kind));
    if (open_.size() <= JsonValue::max_depth) return true;
    failure = fmt::format("it nests deeper than the limit of {} levels", JsonValue::max_depth);
    return false;
  }

  std::vector<JsonValue*> open_;
  std::string key_;
};

namespace {

const JsonValue& absent_value() {
  static const JsonValue absent;
  return absent;
}

/// A parsed value takes some 100 bytes, however short its text.
constexpr std::size_t max_json_values = 20'000'000;

/// Every value but the outermost follows one of these. Those within strings count too, but are few.
std::size_t most_values_in(std::string_view json) {
  return static_cast<std::size_t>(
      std::count_if(json.begin(), json.end(), [](char c) { return c == ',' || c == '[' || c == '{'; }));
}

/// The parser says what it expected. For the usual slips of typing and pasting, this says what to do.
std::string remedy_for_json(std::string_view json, std::size_t failure_end) {
  const std::size_t at = std::min(failure_end - 1, json.size());
  const std::string_view next = json.substr(at, 3);
  if ((next.starts_with('}') || next.starts_with(']')) && trim(json.substr(0, at)).ends_with(',')) {
    return "remove the trailing comma before it";
  }
  if (with_plain_punctuation(next).find_first_of("\"'") == 0 && !next.starts_with('"')) {
    return "use straight double quotes (\"), not single or curly ones";
  }
  if (!next.empty() && !with_plain_spaces(next).starts_with(next.front())) {
    return "replace the non-breaking or invisible space there by a plain one";
  }
  return "check that it is the right file, whole, and saved as UTF-8";
}

}  // namespace

JsonValue JsonValue::parse(std::string_view text, std::string_view file_name) {
  require_plain_text(text, file_name);
  const auto failure = fmt::format("cannot read '{}' as JSON", file_name);
  if (text.empty()) throw Error{failure, "it is empty"};
  if (text.size() > max_json_values && most_values_in(text) > max_json_values) {
    throw Error{failure, fmt::format("it has more than the limit of {} values", with_commas(max_json_values))};
  }
  try {
    JsonBuilder builder;
    if (nlohmann::json::sax_parse(text, &builder, nlohmann::json::input_format_t::json, /*strict=*/true,
                                  /*ignore_comments=*/true)) {
      return std::move(builder.root);
    }
    throw Error{failure, builder.failure, remedy_for_json(text, builder.failure_end)};
  } catch (const std::bad_alloc&) {
    throw system_error(failure, ENOMEM);
  }
}

const JsonValue& JsonValue::operator[](std::string_view name) const {
  for (const auto& item : items_) {
    if (item.key_ == name) return item;
  }
  return absent_value();
}

const JsonValue& JsonValue::operator[](std::size_t index) const {
  return index < items_.size() ? items_[index] : absent_value();
}

std::optional<bool> JsonValue::to_bool() const {
  return kind_ == Kind::boolean ? std::optional{number_ != 0} : std::nullopt;
}

std::optional<double> JsonValue::to_double() const {
  return kind_ == Kind::number ? std::optional{number_} : std::nullopt;
}

}  // namespace hodo
