#pragma once

#include <string>
#include <vector>

#include "diff/noise.hpp"
#include "replay/scan/filter.hpp"

namespace hodo::replay {
class Session;
}

namespace hodo::diff {

/// What replay calls the time for which threads were off their CPUs.
inline constexpr std::string_view wait_event_name = "off-cpu";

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
};

/// One pass in time order, which is what tells how large the sampling error is. A filter leaves out the waits.
[[nodiscard]] std::vector<EventWeights> weigh_functions(replay::Session& session, const replay::FilterOptions& filter);

}  // namespace hodo::diff
