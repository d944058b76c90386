#include "results/spread.hpp"

#include <algorithm>
#include <cmath>

#include "results/confidence.hpp"

namespace hodo::results {

std::string_view over_name(Over over) { return over == Over::rows ? "rows" : over == Over::runs ? "runs" : "ranks"; }

void Spread::add(double value, std::uint64_t at) {
  if (count == 0 || value < min) {
    min = value;
    min_at = at;
  }
  if (count == 0 || value > max) {
    max = value;
    max_at = at;
  }
  // Welford's update, which keeps its precision when large counts differ little.
  const double earlier_mean = count == 0 ? value : mean();
  ++count;
  sum += value;
  squared_deviations += (value - earlier_mean) * (value - mean());
}

void Spread::add_zeros(std::uint64_t zeros, std::uint64_t at) {
  squared_deviations += sum * mean() * static_cast<double>(zeros) / static_cast<double>(count + zeros);
  count += zeros;
  min = 0;
  min_at = at;
}

std::optional<double> Spread::standard_deviation() const {
  if (count < 2) return std::nullopt;
  return std::sqrt(std::max(squared_deviations, 0.0) / static_cast<double>(count - 1));
}

std::optional<double> Spread::margin_95() const {
  const auto deviation = standard_deviation();
  if (!deviation) return std::nullopt;
  return student_limit(0.05, count - 1) * *deviation / std::sqrt(static_cast<double>(count));
}

std::optional<double> Spread::imbalance() const {
  if (count > 0 && min == max) return 0;
  return mean() > 0 ? std::optional{max / mean() - 1} : std::nullopt;
}

const Spread* find_spread(const std::vector<Spread>& spreads, Over over) {
  const auto found = std::find_if(spreads.begin(), spreads.end(), [&](const Spread& one) { return one.over == over; });
  return found == spreads.end() ? nullptr : &*found;
}

void add_to_spread(std::vector<Spread>& spreads, Over over, std::optional<double> value, std::uint64_t at) {
  if (!value) return;
  const auto found = std::find_if(spreads.begin(), spreads.end(), [&](const Spread& one) { return one.over == over; });
  (found == spreads.end() ? spreads.emplace_back(Spread{.over = over}) : *found).add(*value, at);
}

}  // namespace hodo::results
