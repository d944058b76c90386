#pragma once

#include "base/ledger.hpp"
#include "cli/flags.hpp"
#include "recorder/settings.hpp"

namespace hodo::cli {

/// -S, and the lookup of symbols in address filters.
void add_trace_flags(Flags& flags, recorder::TraceSettings& settings);

/// Keeps the running kernel's vDSO, which is in no file, in perf's build-id cache. A failure is a warning.
void save_vdso(Ledger& ledger);

}  // namespace hodo::cli
