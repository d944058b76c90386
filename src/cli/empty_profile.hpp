#pragma once

#include "profile/profile.hpp"

namespace hodo::cli {

/// If no sample was selected, prints the warnings that may tell why, such as a cut file, and throws the cause.
void explain_if_empty(const profile::Profile& profile);

}  // namespace hodo::cli
