#pragma once

#include "base/io/output.hpp"
#include "profile/profile.hpp"

namespace hodo::output {

/// One line for each distinct stack of an event: its group, its frames from the outermost, and its period.
void write_folded(Output& out, const profile::Profile& profile, std::size_t event);

}  // namespace hodo::output
