#pragma once

#include <string>
#include <vector>

#include "metrics/group.hpp"

namespace hodo::metrics {

struct EventDefinition {
  std::string variable;  ///< What formulas call it.
  std::string text;      ///< What the resolver is given.
  std::string name;      ///< What results call it.
};

/// A group as its file states it, for no machine in particular.
struct GroupDefinition {
  std::string name;
  std::string summary;
  std::string explanation;
  bool requires_no_smt = false;
  std::string core_pmu;  ///< On a hybrid CPU, the only core type that its formulas are for.
  std::vector<EventDefinition> events;
  /// Their variables are those of the events, `time`, and the constants in machine_constants.hpp.
  std::vector<Metric> metrics;
  Ledger ledger;
};

/// Resolves the events that the group counts on this machine, and puts the machine's constants
/// into its formulas. Events that no formula needs are dropped unless `keep_unused_events`.
[[nodiscard]] Group resolve_group(const GroupDefinition& definition, const events::Resolver& resolver,
                                  bool keep_unused_events = true);

}  // namespace hodo::metrics
