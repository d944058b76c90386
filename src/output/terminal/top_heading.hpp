#pragma once

#include <string>
#include <vector>

#include "profile/recent.hpp"

namespace hodo::output {

/// The lines above the rows of `hodo top`: a title, the losses and the warnings. `subject` is such as "process 1234".
[[nodiscard]] std::vector<std::string> top_heading(const profile::Recent& recent, std::size_t event,
                                                   std::string_view subject);

}  // namespace hodo::output
