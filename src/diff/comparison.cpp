#include "diff/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/error.hpp"
#include "base/files.hpp"

namespace hodo::diff {
namespace {

void add_runs(const std::string& word, std::vector<std::string>& files) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(word, ignored)) return files.push_back(word);
  const auto before = files.size();
  for (const auto& name : list_folder(word)) {
    const auto path = (std::filesystem::path{word} / name).string();
    // NAME.old is what an earlier run left under the same name.
    if (!name.starts_with('.') && !name.ends_with(".old") && std::filesystem::is_regular_file(path, ignored))
      files.push_back(path);
  }
  if (files.size() == before) throw Error{fmt::format("cannot compare '{}'", word), "the folder holds no files"};
}

}  // namespace

Sides Sides::from_words(const std::vector<std::string>& words) {
  if (words.empty()) return {{"perf.data.old"}, {"perf.data"}};
  const auto divider = words.size() == 2 ? words.end() : std::find(words.begin(), words.end(), "vs");
  const bool is_pair = words.size() == 2;
  if (!is_pair && (divider == words.begin() || words.end() - divider < 2)) {
    throw UsageError{"cannot tell the old runs from the new", "",
                     "give OLD NEW (files or folders), or OLD... vs NEW..."};
  }
  if (std::count(words.begin(), words.end(), "-") > 1)
    throw UsageError{"only one run can come from standard input", ""};
  Sides sides;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const bool is_old = is_pair ? word == words.begin() : word < divider;
    if (word != divider) add_runs(*word, is_old ? sides.before : sides.after);
  }
  return sides;
}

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
