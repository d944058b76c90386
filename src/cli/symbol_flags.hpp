#pragma once

#include "cli/flags.hpp"
#include "symbols/search_options.hpp"

namespace hodo::cli {

/// --symfs, --kallsyms, --vmlinux and the other flags that say where binaries are.
void add_symbol_flags(Flags& flags, symbols::SearchOptions& options);

}  // namespace hodo::cli
