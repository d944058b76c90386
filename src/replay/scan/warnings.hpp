#pragma once

#include "perfdata/recording.hpp"
#include "store/account.hpp"

namespace hodo::replay {

/// Each way in which the figures limit trust, with its cause and remedy.
[[nodiscard]] Ledger warnings_for(const perfdata::Recording& recording, const store::Account& account);

}  // namespace hodo::replay
