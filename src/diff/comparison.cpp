#include "diff/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/core/ids.hpp"

namespace hodo::diff {
namespace {

/// Whether the run lacks an unknown part of what happened, or more than a hundredth.
bool leaves_gap(const Finding& finding) {
  constexpr std::array<std::string_view, 9> of_unknown_size{
      "unfinished",    "damaged",       "lost-records",   "counters-detached",    "nothing-measured",
      "missing-ranks", "damaged-ranks", "threads-missed", "region-memory-damaged"};
  constexpr std::array<std::string_view, 7> of_known_size{"lost-samples",      "unknown-ids", "invalid-chains",
                                                          "malformed-samples", "aux-lost",    "partly-counted",
                                                          "guest-samples"};
  const auto is_among = [&](const auto& codes) { return std::ranges::find(codes, finding.code) != codes.end(); };
  const auto& facts = finding.facts;
  return is_among(of_unknown_size) ||
         (is_among(of_known_size) && facts.count && facts.total && *facts.count > *facts.total / 100);
}

/// These leave out the same work each time, and mislead only if one side alone has them.
bool narrows_the_view(std::string_view code) {
  return code == "children-running" || code == "children-left-out" || code == "no-regions";
}

/// Warns of each run that failed. One that was killed, or ended unlike another, is a blind spot.
void judge_exit_statuses(Comparison& comparison) {
  const auto& exit_statuses = comparison.exit_statuses;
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
    is_usual ? comparison.ledger.add(warning) : comparison.add_blind_spot(warning);
  }
}

}  // namespace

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

void Comparison::add_warnings_of(const std::string& file, Age age, const Ledger& its_ledger) {
  SideFindings& side = sides[raw(age)];
  for (Finding finding : its_ledger.findings()) {
    finding.origin = finding.origin.empty() ? file : fmt::format("{}, {}", file, finding.origin);
    const bool is_first = side.by_code_and_subject.try_emplace({finding.code, finding.facts.subject}, finding).second;
    if (leaves_gap(finding) && !std::exchange(side.is_partial, true)) {
      add_blind_spot(finding);
    } else if (is_first) {
      ledger.add(std::move(finding));
    }
  }
}

void Comparison::note_ending(const std::string& file, bool was_cut_short) {
  has_whole_run |= !was_cut_short;
  if (was_cut_short && first_cut_short.empty()) first_cut_short = file;
}

void Comparison::finish() {
  if (has_whole_run && !first_cut_short.empty()) {
    add_blind_spot({"diff-failed-run",
                    "{subject}: the command was stopped before its end, and that of another run was not",
                    "let every run end by itself, or give them all the same --duration",
                    {first_cut_short}});
    const bool is_old = std::ranges::find(files.before, first_cut_short) != files.before.end();
    sides[raw(is_old ? Age::old : Age::recent)].is_partial = true;
  }
  judge_exit_statuses(*this);
  for (std::size_t side = 0; side < sides.size(); ++side) {
    for (const auto& [key, finding] : sides[side].by_code_and_subject) {
      const auto is_alike = [&code = key.first](const auto& other) { return other.first.first == code; };
      if (!narrows_the_view(key.first) || std::ranges::any_of(sides[1 - side].by_code_and_subject, is_alike)) continue;
      add_blind_spot(finding);
      sides[side].is_partial = true;
    }
  }
  for (Row& row : rows) row.significant &= !sides[raw(row.growth() < 0 ? Age::recent : Age::old)].is_partial;
}

}  // namespace hodo::diff
