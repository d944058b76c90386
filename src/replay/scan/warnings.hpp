#pragma once

#include "replay/scan/account.hpp"

namespace hodo::replay {

/// Each way in which the figures limit trust, with its cause and remedy.
[[nodiscard]] Ledger warnings_for(const perfdata::Recording& recording, const Account& account);

[[nodiscard]] std::string_view cause_of(const Unresolved& entry);
[[nodiscard]] std::string_view remedy_for(const Unresolved& entry);

struct StackEndText {
  std::string_view key;  ///< In JSON.
  std::string_view cause;
  std::string_view remedy;
};
[[nodiscard]] const StackEndText& text_of(StackEnd end);

}  // namespace hodo::replay
