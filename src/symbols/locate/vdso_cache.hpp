#pragma once

#include "base/ledger.hpp"

namespace hodo::symbols {

/// Keeps the running kernel's vDSO, which is in no file, in perf's build-id cache. A failure is a warning.
void save_vdso(Ledger& ledger);

}  // namespace hodo::symbols
