#pragma once

#include <optional>
#include <string>

#include "base/core/build_id.hpp"
#include "base/core/ids.hpp"
#include "symbols/contents.hpp"

// What the running kernel says of itself and its processes.

namespace hodo::symbols {

[[nodiscard]] std::string running_kernel_release();
[[nodiscard]] BuildId running_kernel_build_id();
/// Nothing if /proc/kallsyms is unreadable or shows its addresses as zero.
[[nodiscard]] std::optional<Contents> running_kallsyms();
[[nodiscard]] std::optional<Contents> running_vdso();

/// The root folder of a live process, which differs from ours if it is in a container.
[[nodiscard]] std::string root_of_process(Pid pid);

}  // namespace hodo::symbols
