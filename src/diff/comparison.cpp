#include "diff/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace hodo::diff {

std::optional<double> Row::change() const { return before && after ? std::optional{*after - *before} : std::nullopt; }

double Row::growth() const { return change().value_or(0) - (predecessor ? predecessor->before : 0); }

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
  if (!row.is_cost || !row.significant || row.share < least_share || row.growth() <= 0) return false;
  if (row.predecessor) return row.predecessor->significant && 100 * row.growth() / row.predecessor->before > percent;
  return row.change_percent().value_or(INFINITY) > percent;
}

std::vector<const Row*> Comparison::failures(const Gate& gate) const {
  std::vector<const Row*> failed;
  for (const auto& row : rows) {
    if (gate.is_failed_by(row)) failed.push_back(&row);
  }
  return failed;
}

void Comparison::add_blind_spot(const Finding& warning) {
  ledger.add(warning);
  if (!blind_spot) blind_spot = warning;
}

void Comparison::judge_exit_statuses() {
  constexpr int highest_without_signal = 128;
  for (const auto& [file, status] : exit_statuses) {
    if (status == 0) continue;
    const Finding warning{"diff-failed-run",
                          "{subject}: the command ended with status {detail}",
                          "it may have done less work than the other runs; mend it and measure again",
                          {.subject = file, .detail = std::to_string(status)}};
    const auto differs = [mine = status](const auto& other) { return other.second != mine; };
    const bool is_usual =
        status <= highest_without_signal && std::none_of(exit_statuses.begin(), exit_statuses.end(), differs);
    is_usual ? ledger.add(warning) : add_blind_spot(warning);
  }
}

void Comparison::add_warnings_of(const std::string& file, const Ledger& its_ledger) {
  const Ledger earlier = ledger;
  for (Finding finding : its_ledger.findings()) {
    finding.origin = finding.origin.empty() ? file : fmt::format("{}, {}", file, finding.origin);
    if (!earlier.has(finding.code)) ledger.add(std::move(finding));
  }
}

}  // namespace hodo::diff
