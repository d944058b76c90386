#pragma once

#include <string>

#include "diff/comparison.hpp"

namespace hodo::diff {

/// Compares the counts, metrics and regions that `hodo stat` saved, by name. Each repeat of `-r` is a run. With an
/// `event`, only that one. Throws if the sides have nothing in common.
[[nodiscard]] Comparison compare_results(const Sides& files, const std::string& event = {});

}  // namespace hodo::diff
