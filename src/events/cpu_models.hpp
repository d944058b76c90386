#pragma once

#include <string_view>
#include <vector>

#include "events/cpu_id.hpp"

namespace hodo::events {

/// One kind of core, and where to find its events and groups.
struct CoreModel {
  std::string_view title;
  /// Words for the families it belongs to, narrowest first. They choose built-in events and groups.
  std::string_view families;
  std::string_view libpfm_core;    ///< libpfm4's name for its PMU, if it has one.
  std::string_view libpfm_uncore;  ///< What the names of libpfm4's uncore PMUs for it begin with.
  int pipeline_slots = 0;          ///< Operations that can be dispatched in one cycle; 0 if not known.
  std::string_view pmu = "cpu";    ///< "cpu_core" or "cpu_atom" on a hybrid CPU.

  [[nodiscard]] bool is_in(std::string_view family) const;
};

/// The kinds of core in a CPU, the fastest first. Never empty: an unknown model has an empty title
/// and only its vendor's family.
[[nodiscard]] std::vector<CoreModel> core_models(const CpuId& cpu);

/// One id for each kind of CPU that has a model.
[[nodiscard]] std::vector<CpuId> known_cpus();

}  // namespace hodo::events
