#include "events/table_event.hpp"

#include <algorithm>

#include "base/text/text.hpp"

namespace hodo::events {

std::string spelling_key(std::string_view name) {
  auto key = to_upper(name);
  std::replace_if(key.begin(), key.end(), [](char letter) { return letter == '.' || letter == ':'; }, '_');
  return key;
}

}  // namespace hodo::events
