#pragma once

#include <string>
#include <utility>
#include <vector>

#include "perfdata/recording.hpp"

namespace hodo::output {

/// Names and values, in the order to show them.
using Facts = std::vector<std::pair<std::string, std::string>>;

/// What a recording says about itself and its machine. Whatever it does not say is left out.
[[nodiscard]] Facts recording_facts(const perfdata::Recording& recording);

/// The same under the names of perf's header, which programs look for.
[[nodiscard]] Facts facts_as_perfs(const perfdata::Recording& recording);

}  // namespace hodo::output
