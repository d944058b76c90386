#pragma once

#include <string>

#include "base/ledger.hpp"

namespace hodo::symbols {

/// Copies the running kernel's code, as it has patched it, to the build-id cache: "kcore", with "kallsyms" and
/// "modules", where `perf buildid-cache --kcore` puts them. Returns their folder. A failure is a warning, and gives "".
[[nodiscard]] std::string save_kernel(Ledger& ledger);

}  // namespace hodo::symbols
