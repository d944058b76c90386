#pragma once

#include <memory>
#include <string_view>

#include "perfdata/write/sink.hpp"

namespace hodo::recorder {

/// Throws UsageError for a level that zstd lacks.
[[nodiscard]] int parse_compression_level(std::string_view text);

/// Packs records with zstd, as `perf record -z` does.
[[nodiscard]] std::unique_ptr<perfdata::Sink> make_compressor(std::unique_ptr<perfdata::Sink> next, int level);

}  // namespace hodo::recorder
