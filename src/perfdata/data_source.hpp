// Where a sampled memory access found its data, in the words that perf's reports use.
#pragma once

#include <cstdint>

#include "base/core/text_buffer.hpp"

namespace hodo::perfdata {

enum class SourcePart : std::uint8_t { operation, level, snoop, tlb, lock, block };

/// "L2 hit", "Remote RAM hit", "N/A".
void append_source_part(TextBuffer& out, SourcePart part, std::uint64_t source);

}  // namespace hodo::perfdata
