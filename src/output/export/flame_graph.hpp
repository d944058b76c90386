#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/io/output.hpp"
#include "profile/profile.hpp"

namespace hodo::output {

struct FlamePaint {
  std::uint32_t rgb = 0;  ///< 0xRRGGBB, light enough for black text.
  std::string note;       ///< Added to the box's tooltip.
};

struct FlameStyle {
  std::string title;   ///< By default the recording's name.
  std::string legend;  ///< What the colours mean; give it together with `paint`.
  /// Called for each box that is wide enough to draw. By default it tells user, inlined and kernel code apart.
  std::function<FlamePaint(const profile::Group&, store::NodeId)> paint;
};

/// An SVG flame graph of one event, with widths by period. Groups, if the profile has group keys, form the first level.
void write_flame_graph(Output& out, const profile::Profile& profile, std::size_t event, const FlameStyle& style = {});

}  // namespace hodo::output
