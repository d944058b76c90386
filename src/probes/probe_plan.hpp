#pragma once

#include <span>

#include "base/core/interner.hpp"
#include "probes/sites.hpp"

namespace hodo::probes {

/// What the user's probes come to.
struct ProbePlan {
  Interner<RegionIndex> regions;
  std::vector<Site> sites;  ///< Those at one place are neighbours, in order of role.
  bool has_system_calls = false;
  std::string system_call_filter;  ///< Empty: all.
  Ledger ledger;

  /// Each is FUNCTION[@BINARY], sdt:PROVIDER:BEGIN,END[@BINARY] or syscalls[:NAMES]. Throws an Error.
  [[nodiscard]] static ProbePlan of(std::span<const std::string> probes, Images& images);

  /// Leaves out what is least needed until there are no more places than that. Throws an Error if it cannot.
  void fit_to_breakpoints(std::size_t most);
  /// The sites of each place.
  [[nodiscard]] std::vector<std::span<const Site>> places() const;
};

}  // namespace hodo::probes
