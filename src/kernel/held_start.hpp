#pragma once

#include "kernel/child.hpp"

namespace hodo::kernel {

/// Releases the child, and stops it at each system call until `is_done`, or for two seconds at most. That is how its
/// code is reached between being loaded and being run.
void release_in_steps(Child& child, const std::function<bool()>& is_done);

}  // namespace hodo::kernel
