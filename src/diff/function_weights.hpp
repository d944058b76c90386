#pragma once

#include <string>
#include <vector>

#include "diff/noise.hpp"
#include "profile/profile.hpp"

namespace hodo::diff {

/// The part of the waits for which threads were not ready to run. Being preempted is the machine's doing.
inline constexpr std::string_view blocked_event_name = "off-cpu:blocked";

/// The samples in one function's own code.
struct FunctionWeight {
  std::string name;  ///< Empty for code that has no symbol.
  std::string binary;
  Reading period;
};

/// One event of one recording.
struct EventWeights {
  std::string event;
  std::string unit;
  std::vector<FunctionWeight> functions;
  bool is_cost = true;
  std::optional<std::size_t> index{};  ///< Among its profile's events.
};

/// `profile` is by function, with variances.
[[nodiscard]] std::vector<EventWeights> weigh_functions(const profile::Profile& profile);

}  // namespace hodo::diff
