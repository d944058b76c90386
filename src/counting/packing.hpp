// Packs the events of one PMU into groups that fit its counters.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace hodo::counting {

/// Some items, by number, in rising order.
using Bundle = std::vector<std::size_t>;
using FitsAtOnce = std::function<bool(const Bundle&)>;

/// Groups that hold all of `items`: just one if they fit at once. Each of `wanted_together` lies whole in some group
/// if it fits by itself, which may put an item in several. The remaining items fill the gaps. With `loose` and nothing
/// to keep together, all stay single, so that the kernel can keep every counter busy.
[[nodiscard]] std::vector<Bundle> pack(const Bundle& items, std::vector<Bundle> wanted_together, const FitsAtOnce& fits,
                                       bool loose);

[[nodiscard]] Bundle joined(const Bundle& left, const Bundle& right);
[[nodiscard]] bool holds(const Bundle& whole, const Bundle& part);

}  // namespace hodo::counting
