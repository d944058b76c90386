#include "profile/profile.hpp"

#include <algorithm>
#include <cmath>

#include "base/text/display.hpp"

namespace hodo::profile {

std::size_t Profile::main_event() const {
  const auto found = std::find_if(events.begin(), events.end(), [](const Event& e) { return e.selected.samples > 0; });
  return found == events.end() ? 0 : static_cast<std::size_t>(found - events.begin());
}

std::string Profile::label(const Group& group) const {
  std::string text;
  for (const auto value : group.values) text += (text.empty() ? "" : " ") + texts[value];
  return text;
}

double sampling_error(double share, double effective_samples) {
  constexpr double z = 1.96;
  if (std::isinf(effective_samples)) return 0;
  const double variance = std::max(0.0, share * (1 - share));
  return z * std::sqrt(effective_samples * variance + z * z / 4) / (effective_samples + z * z);
}

std::string period_text(const Event& event, std::uint64_t period) {
  return event.counts_nanoseconds ? duration_text(static_cast<double>(period)) : counted(period, "event");
}

}  // namespace hodo::profile
