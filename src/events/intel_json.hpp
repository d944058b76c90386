// Fields of Intel's and perf's event and metric files, which people also write by hand.
#pragma once

#include <string>
#include <string_view>

#include "base/text/json_value.hpp"

namespace hodo::events {

/// The field with this title, in any letter case; null if there is none. Throws an Error if two disagree.
[[nodiscard]] const JsonValue& titled_field(const JsonValue& object, std::string_view title);

/// That field as trimmed text: a number in digits, a truth as 1 or 0, and null as nothing. Throws an Error for a
/// list or an object.
[[nodiscard]] std::string field_text(const JsonValue& object, std::string_view title);

/// One event or metric. In perf's tables it may take the fields that it lacks from one that many CPUs share.
struct TableEntry {
  const JsonValue* fields = nullptr;
  const JsonValue* shared = nullptr;

  [[nodiscard]] std::string text(std::string_view title) const {
    auto own = field_text(*fields, title);
    return own.empty() && shared != nullptr ? field_text(*shared, title) : own;
  }
};

/// The entries of a file: its field `title`, or all of it if it is a bare list, as Intel's were before 2022.
[[nodiscard]] const JsonValue& entries_of(const JsonValue& root, std::string_view title);

}  // namespace hodo::events
