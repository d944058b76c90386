#include "diff/noise.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/text/text.hpp"

namespace hodo::diff {
namespace {

/// The assumed noise weighs as much as this many degrees of freedom of measured noise.
constexpr double assumption_weight = 4;

/// The z that a standard normal variable exceeds, in either direction, with probability `alpha`.
double normal_limit(double alpha) {
  double low = 0;
  double high = 40;
  for (int step = 0; step < 24; ++step) {
    const double middle = (low + high) / 2;
    (std::erfc(middle / std::numbers::sqrt2) > alpha ? low : high) = middle;
  }
  return high;
}

/// The same for Student's t, within about 1% from 5 degrees of freedom on.
double student_limit(double alpha, double freedom) {
  const double z = normal_limit(alpha);
  return std::sqrt(freedom * std::expm1(z * z * (freedom - 1.5) / ((freedom - 1) * (freedom - 1))));
}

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
  const double freedom = runs_before + runs_after - 2;
  const double variance = (assumption_weight * expected + squares) / (assumption_weight + freedom);
  const double limit = freedom == 0 ? normal_limit(alpha) : student_limit(alpha, assumption_weight + freedom);
  return {after - before, limit * std::sqrt(variance * (1 / runs_before + 1 / runs_after))};
}

}  // namespace hodo::diff
