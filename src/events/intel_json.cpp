#include "events/intel_json.hpp"

#include <fmt/core.h>

#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "base/text/typed_text.hpp"

namespace hodo::events {

const JsonValue& titled_field(const JsonValue& object, std::string_view title) {
  const JsonValue* found = nullptr;
  for (const JsonValue& field : object.items()) {
    if (!is_same_title(field.key(), title)) continue;
    if (found != nullptr && (found->text() != field.text() || found->to_double() != field.to_double())) {
      throw Error{fmt::format("it has two values for {}", title), "", "remove one"};
    }
    found = &field;
  }
  return found != nullptr ? *found : object[title];
}

std::string field_text(const JsonValue& object, std::string_view title) {
  const JsonValue& field = titled_field(object, title);
  if (field.is_array() || field.is_object()) throw Error{fmt::format("its {} is not one value", title), ""};
  if (const auto whole = field.to_uint()) return std::to_string(*whole);
  if (const auto number = field.to_double()) return fmt::format("{}", *number);
  if (const auto truth = field.to_bool()) return *truth ? "1" : "0";
  return std::string{trim(with_plain_spaces(field.text()))};
}

const JsonValue& entries_of(const JsonValue& root, std::string_view title) {
  return root.is_array() ? root : titled_field(root, title);
}

}  // namespace hodo::events
