#pragma once

#include "profile/sort_key.hpp"
#include "replay/scan/session.hpp"

namespace hodo::analysis {

/// A profile of the session's last scan with its totals and ledger, but with no frames or groups yet.
[[nodiscard]] profile::Profile describe_scan(const replay::Session& session, const replay::Query& query,
                                             const profile::SortKeys& group_keys, const store::Account& account);

/// By EventId, the index in that profile of each event that the filter wanted.
[[nodiscard]] std::vector<std::size_t> indexes_of_wanted(const store::Account& account);

}  // namespace hodo::analysis
