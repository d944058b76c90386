#include "diff/comparison.hpp"

#include <fmt/core.h>

#include <cmath>

namespace hodo::diff {

std::optional<double> Row::change() const { return before && after ? std::optional{*after - *before} : std::nullopt; }

std::optional<double> Row::change_percent() const {
  if (change() == 0) return 0;
  return change() && *before != 0 ? std::optional{100 * *change() / std::abs(*before)} : std::nullopt;
}

void Row::settle(const Series& series, Verdict verdict) {
  before = mean_of(series.before);
  after = mean_of(series.after);
  margin = verdict.margin;
  significant = verdict.is_significant();
}

bool Gate::is_failed_by(const Row& row) const {
  if (!row.is_cost || !row.significant || row.share < least_share || row.change() <= 0) return false;
  return row.change_percent().value_or(INFINITY) > percent;
}

std::vector<const Row*> Comparison::failures(const Gate& gate) const {
  std::vector<const Row*> failed;
  for (const auto& row : rows) {
    if (gate.is_failed_by(row)) failed.push_back(&row);
  }
  return failed;
}

void Comparison::add_warnings_of(const std::string& file, const Ledger& its_ledger) {
  const Ledger earlier = ledger;
  for (const auto& warning : its_ledger.warnings()) {
    if (!earlier.has(warning.code))
      ledger.add({warning.code, fmt::format("{}: {}", file, warning.message), warning.remedy});
  }
}

}  // namespace hodo::diff
