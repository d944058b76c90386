#pragma once

#include <span>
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
/// into its formulas. Events that no formula names are dropped unless `keep_unused_events`; those that only another
/// machine's branch of a formula needs always are.
[[nodiscard]] Group resolve_group(const GroupDefinition& definition, const events::Resolver& resolver,
                                  bool keep_unused_events = true);

/// One group for a hybrid CPU, from a definition for each `core_pmu`. Events are named as in `cpu_atom/cycles/`, and
/// metrics as in "Retiring (cpu_atom)".
[[nodiscard]] Group resolve_for_each_core_type(std::span<const GroupDefinition> definitions,
                                               const events::Resolver& resolver, bool keep_unused_events = true);

}  // namespace hodo::metrics
