#include "diff/noise.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "base/text/text.hpp"
#include "results/confidence.hpp"

namespace hodo::diff {
namespace {

/// The assumed noise weighs as much as this many degrees of freedom of measured noise.
constexpr std::uint64_t assumption_weight = 4;

}  // namespace

Nature nature_of(std::string_view event) {
  const auto name = to_lower(event);
  const auto has_any = [&](std::string_view words) {
    const auto list = split(words, " ");
    return std::any_of(list.begin(), list.end(), [&](auto word) { return name.find(word) != std::string::npos; });
  };
  const auto stem = std::string_view{name}.substr(0, name.find_first_of(":/"));
  if (stem == "cs" || stem == "time" ||
      has_any("switch migrat sched: irq major-faults duration_time elapsed off-cpu offcpu")) {
    return Nature::scheduling;
  }
  if (has_any("mis stall cycles clk")) return Nature::speed;
  const bool is_work = stem == "mem" || stem == "calls" || stem == "items" ||
                       has_any("instructions inst_retired instr_retired papi_tot_ins branches faults syscalls:");
  return is_work ? Nature::work : Nature::speed;
}

double assumed_relative_noise(Nature nature) {
  return nature == Nature::work ? 0.005 : nature == Nature::speed ? 0.045 : 0.25;
}

double mean_of(const std::vector<Reading>& readings) {
  double sum = 0;
  for (const auto& reading : readings) sum += reading.value;
  return sum / static_cast<double>(readings.size());
}

Verdict judge(const Series& series, Noise assumed, double alpha) {
  const double before = mean_of(series.before);
  const double after = mean_of(series.after);
  const auto runs_before = static_cast<double>(series.before.size());
  const auto runs_after = static_cast<double>(series.after.size());
  double measuring = 0;
  double squares = 0;
  for (const auto* side : {&series.before, &series.after}) {
    for (const auto& reading : *side) {
      measuring += reading.variance / (runs_before + runs_after);
      squares += std::pow(reading.value - (side == &series.before ? before : after), 2);
    }
  }
  const double level = (std::abs(before) + std::abs(after)) / 2;
  const double expected = measuring + std::pow(assumed.relative * level, 2) + std::pow(assumed.absolute, 2);
  // A few runs can agree by luck, so their scatter is blended with what was expected.
  const std::uint64_t freedom = assumption_weight + series.before.size() + series.after.size() - 2;
  const double variance = (double{assumption_weight} * expected + squares) / static_cast<double>(freedom);
  const double limit =
      freedom == assumption_weight ? results::normal_limit(alpha) : results::student_limit(alpha, freedom);
  return {after - before, limit * std::sqrt(variance * (1 / runs_before + 1 / runs_after))};
}

}  // namespace hodo::diff
