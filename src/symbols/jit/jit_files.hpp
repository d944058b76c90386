#pragma once

#include <vector>

#include "base/ledger.hpp"
#include "symbols/jit/jit_symbols.hpp"

// The two formats in which run-time compilers describe their code. Results point into the file, in its order.

namespace hodo::symbols {

/// Lines of "START SIZE name". The numbers are in hexadecimal, and Java and .NET put "0x" before them. The name is the
/// rest of the line, whatever it holds. Any other line is counted in the ledger.
[[nodiscard]] std::vector<JitFunction> read_perf_map(const Contents& file, Ledger& ledger);
[[nodiscard]] std::vector<JitFunction> read_jitdump(const Contents& file, Ledger& ledger);

}  // namespace hodo::symbols
