#pragma once

#include "profile/sort_key.hpp"
#include "replay/scan/session.hpp"

namespace hodo::analysis {

/// How a sort key that belongs to a sample or a branch gets its value.
struct KeyReader {
  std::string_view name;
  /// Called for every sample, from many threads. Equal numbers must mean equal values.
  std::uint64_t (*number)(const replay::History&, const store::Sample&) = nullptr;
  /// Called once for each of those numbers, when all samples are read.
  std::string (*describe)(const replay::Session&, std::uint64_t) = nullptr;
  bool needs_context = false;
  bool needs_data = false;
};

[[nodiscard]] const KeyReader& reader_of(const profile::SortKey& key);

}  // namespace hodo::analysis
