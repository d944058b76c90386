#pragma once

#include "cli/flags/flags.hpp"
#include "symbols/locate/search_options.hpp"

namespace hodo::cli {

/// --symfs, --kallsyms, --vmlinux and the other flags that say where binaries are.
void add_symbol_flags(Flags& flags, symbols::SearchOptions& options);

}  // namespace hodo::cli
