#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hodo::trace {

/// Where part of a file was in memory while a raw trace was taken.
struct RawMapping {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;
  std::string path;
};

/// Reads a typed table of `ADDRESS SIZE OFFSET PATH`, in hex, or the executable lines of a copy of /proc/PID/maps. The
/// result is sorted and has no overlaps: a later line covers an earlier one. Throws an Error that names `file_name` and
/// the line.
[[nodiscard]] std::vector<RawMapping> parse_raw_maps(std::string_view text, const std::string& file_name);

}  // namespace hodo::trace
