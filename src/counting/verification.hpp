// Whether this CPU, kernel and hypervisor count truly, found by counting loops whose figures are known.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/ledger.hpp"
#include "events/resolver.hpp"

namespace hodo::counting {

struct Check {
  enum class Verdict : std::uint8_t { right, wrong, unavailable };

  std::string subject;  ///< An event or a group.
  bool is_group = false;
  std::string core_type;  ///< On a hybrid CPU, the PMU of the core that it ran on.
  std::string figure;     ///< What was compared, in which loop.
  double expected = 0;
  double tolerance = 0;  ///< As a share of `expected`.
  std::optional<double> measured;
  std::string reason;  ///< Why nothing was measured.

  /// As a share of `expected`.
  [[nodiscard]] std::optional<double> error() const;
  [[nodiscard]] Verdict verdict() const;
};

[[nodiscard]] std::string_view verdict_name(Check::Verdict verdict);

struct Verification {
  std::vector<Check> checks;
  Ledger ledger;
};

/// Runs the loops on the calling thread, on one CPU of each kind.
[[nodiscard]] Verification verify_counts(const events::Resolver& resolver);

}  // namespace hodo::counting
