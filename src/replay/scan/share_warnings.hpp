#pragma once

#include "base/core/ids.hpp"
#include "store/account.hpp"

namespace hodo::replay {

[[nodiscard]] inline bool exceeds(std::uint64_t part, std::uint64_t whole, std::uint64_t percent) {
  return Uint128{part} * 100 > Uint128{whole} * percent;
}

/// Warns of what is unsampled, unnamed or without its whole stack. Unlike events are never added, so each share is of
/// one event: the one that is worst off.
void warn_of_shares(const store::Account& account, Ledger& ledger);

}  // namespace hodo::replay
