#include "metrics/group.hpp"

namespace hodo::metrics {

std::vector<std::string> Metric::operands() const {
  auto names = formula.variables();
  std::erase_if(names, [](const std::string& variable) {
    return variable == time_variable || variable == calls_variable || variable == items_variable ||
           variable.starts_with('#');
  });
  return names;
}

MetricValue Metric::evaluate(const Formula::Lookup& count_of, double seconds) const {
  auto outcome = formula.evaluate([&](std::string_view variable) -> std::optional<double> {
    if (variable.starts_with('#')) return std::nullopt;
    return variable == time_variable ? seconds : count_of(variable);
  });
  constexpr double rounding = 1e-9;
  const bool out_of_range =
      is_share && outcome.value && (*outcome.value < -rounding || *outcome.value > 100 + rounding);
  return {outcome.value, std::move(outcome.reason), out_of_range};
}

}  // namespace hodo::metrics
