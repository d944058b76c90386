#pragma once

#include "replay/resolve/names.hpp"
#include "store/account.hpp"

namespace hodo::replay {

/// Adds to a scan's own figures those of the recording, and the findings that follow from them all.
void take_account(const perfdata::Recording& recording, const History& history, const Names& names,
                  store::Account& account);

}  // namespace hodo::replay
