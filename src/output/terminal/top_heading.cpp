#include "output/terminal/top_heading.hpp"

#include <fmt/core.h>

#include "base/text/display.hpp"
#include "base/text/escape.hpp"

namespace hodo::output {

std::vector<std::string> top_heading(const profile::Recent& recent, std::size_t event, std::string_view subject) {
  const auto& events = recent.profile.events;
  if (events.empty()) return {fmt::format("Sampling {}...", printable(subject))};
  std::uint64_t samples = 0;
  for (const auto& one : events) samples += one.selected.samples;
  std::vector lines{fmt::format("{} in {}: {} in the last {}", printable(events[event].name), printable(subject),
                                counted(events[event].selected.samples, "sample"),
                                duration_text(static_cast<double>(recent.profile.duration_ns)))};
  lines.push_back(recent.all_lost == 0
                      ? "No samples lost."
                      : fmt::format("LOST {} samples ({}) of these, and {} ({}) since the start. Lower -F or raise -m.",
                                    with_commas(recent.lost), percent_text(recent.lost, samples + recent.lost),
                                    with_commas(recent.all_lost),
                                    percent_text(recent.all_lost, recent.all_samples + recent.all_lost)));
  for (const Warning& warning : recent.profile.ledger.warnings()) lines.push_back("! " + printable(warning.message));
  return lines;
}

}  // namespace hodo::output
