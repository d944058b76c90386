#include "diff/functions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>

#include "store/catalog_union.hpp"

namespace hodo::diff {
namespace {

/// How much a function's CPU time varies from run to run when the machine's speed does not.
constexpr double own_speed_noise = 0.025;
/// Interrupts and the like move about this share of a run between small functions.
constexpr double stray_share = 0.002;
/// The lenient chance of a false alarm for the measured change, once the corrected one has proved significant.
constexpr double confirming_alpha = 0.3;
/// A binary counts as named in a run if this much of its weight has symbols.
constexpr double named_share = 0.9;
/// Code without names is worth a warning from this share of the total on, and blinds a gate from that.
constexpr double notable_share = 0.01;
constexpr double blinding_share = 0.1;
/// A renamed function weighs at most this many times as much, or as little, as it did.
constexpr double most_rename_ratio = 2;
constexpr std::size_t most_yardsticks = 16;
/// A function is a yardstick only if each run measures it to within this.
constexpr double yardstick_precision = 0.25;

struct FunctionSeries {
  std::string name;
  std::string binary;
  Series series;
  double weight = 0;  ///< The mean of both sides' means.
};

template <class SomeSeries, class Visit>
void for_each_reading(SomeSeries& series, Visit visit) {
  std::size_t run = 0;
  for (auto& reading : series.before) visit(run++, reading);
  for (auto& reading : series.after) visit(run++, reading);
}

/// Binaries that have symbols in one run and mostly lack them in another, as when one was rebuilt in place.
/// Their functions would all seem new.
std::set<std::string> binaries_named_unevenly(std::span<const EventWeights> before,
                                              std::span<const EventWeights> after) {
  std::set<std::string> named;
  std::set<std::string> unnamed;
  for (const auto side : {before, after}) {
    for (const auto& run : side) {
      std::map<std::string_view, std::pair<double, double>> named_and_all;
      for (const auto& function : run.functions) {
        auto& [with_name, all] = named_and_all[function.binary];
        with_name += function.name.empty() ? 0 : function.period.value;
        all += function.period.value;
      }
      for (const auto& [binary, sums] : named_and_all) {
        if (sums.first == 0 && sums.second > 0) unnamed.emplace(binary);
        if (sums.first > sums.second * named_share) named.emplace(binary);
      }
    }
  }
  std::erase_if(named, [&](const std::string& binary) { return !unnamed.contains(binary); });
  return named;
}

/// The heaviest first.
std::vector<FunctionSeries> join_by_name(std::span<const EventWeights> before, std::span<const EventWeights> after,
                                         const std::set<std::string>& whole_binaries) {
  std::map<std::string, FunctionSeries> by_name;
  for (std::size_t run = 0; run < before.size() + after.size(); ++run) {
    const bool is_old = run < before.size();
    const auto index = is_old ? run : run - before.size();
    for (const auto& function : (is_old ? before : after)[index].functions) {
      const bool by_binary = function.name.empty() || whole_binaries.contains(function.binary);
      auto& joined = by_name[by_binary ? store::unnamed_code(function.binary) : function.name];
      joined.binary = function.binary;
      joined.series.before.resize(before.size());
      joined.series.after.resize(after.size());
      auto& reading = (is_old ? joined.series.before : joined.series.after)[index];
      reading.value += function.period.value;
      reading.variance += function.period.variance;
    }
  }
  std::vector<FunctionSeries> functions;
  for (auto& [name, function] : by_name) {
    function.name = name;
    function.weight = (mean_of(function.series.before) + mean_of(function.series.after)) / 2;
    functions.push_back(std::move(function));
  }
  std::stable_sort(functions.begin(), functions.end(), [](auto& a, auto& b) { return a.weight > b.weight; });
  return functions;
}

/// How fast the machine was in each run, judged by the heaviest functions other than the one in question.
class Yardsticks {
 public:
  explicit Yardsticks(const std::vector<FunctionSeries>& functions) {
    for (const auto& function : std::span{functions}.first(std::min(functions.size(), most_yardsticks))) {
      Stick stick{.function = &function};
      double worst = 0;
      for_each_reading(function.series, [&](std::size_t, const Reading& reading) {
        worst = std::max(worst, reading.value > 0 ? reading.variance / (reading.value * reading.value) : 1);
        stick.slowness.push_back(reading.value / function.weight);
      });
      stick.precision = 1 / (worst + own_speed_noise * own_speed_noise);
      if (worst < yardstick_precision * yardstick_precision) sticks_.push_back(std::move(stick));
    }
  }

  /// The function's readings as if every run had had the same speed; nothing if there is no yardstick.
  [[nodiscard]] std::optional<Series> steady(const FunctionSeries& function) const {
    std::vector<const Stick*> others;
    double precision = 0;
    for (const auto& stick : sticks_) {
      if (stick.function == &function) continue;
      others.push_back(&stick);
      precision += stick.precision;
    }
    if (others.empty()) return std::nullopt;
    Series series = function.series;
    for_each_reading(series, [&](std::size_t run, Reading& reading) {
      const double slowness = median_slowness(others, precision, run);
      reading.value /= slowness;
      // Functions feel a slower machine unequally, so the correction is as uncertain as it is large.
      const double doubt = 1 / precision + std::pow(std::log(slowness), 2);
      reading.variance += reading.value * reading.value * doubt;
    });
    return series;
  }

 private:
  struct Stick {
    const FunctionSeries* function = nullptr;
    std::vector<double> slowness;  ///< In each run.
    double precision = 0;
  };

  /// A median, since some of the yardsticks may really have changed.
  static double median_slowness(std::vector<const Stick*>& sticks, double precision, std::size_t run) {
    std::sort(sticks.begin(), sticks.end(), [run](auto* a, auto* b) { return a->slowness[run] < b->slowness[run]; });
    double passed = 0;
    for (const auto* stick : sticks) {
      if ((passed += stick->precision) >= precision / 2) return stick->slowness[run];
    }
    return sticks.back()->slowness[run];
  }

  std::vector<Stick> sticks_;
};

Series total_of(const std::vector<FunctionSeries>& functions, std::size_t runs_before, std::size_t runs_after) {
  Series total{std::vector<Reading>(runs_before), std::vector<Reading>(runs_after)};
  for (const auto& function : functions) {
    for_each_reading(function.series, [&](std::size_t run, const Reading& reading) {
      auto& sum = run < runs_before ? total.before[run] : total.after[run - runs_before];
      sum.value += reading.value;
      sum.variance += reading.variance;
    });
  }
  return total;
}

/// A change counts if it is beyond the noise of whole runs, or beyond that of the function alone both as measured
/// and with the machine's speed taken out.
Verdict judge_function(const FunctionSeries& function, const Yardsticks& yardsticks, Nature nature, double total) {
  const double alpha = false_alarm_rate * function.weight / total;
  const Noise own = noise_of_part(nature, total);
  auto verdict = judge(function.series, {assumed_relative_noise(nature), own.absolute}, alpha);
  const auto steady = nature == Nature::speed ? yardsticks.steady(function) : std::nullopt;
  if (!steady) return verdict;
  const auto corrected = judge(*steady, own, alpha);
  const double direction = verdict.change < 0 ? -1 : 1;
  const double from_speed = direction * (verdict.change - corrected.change);
  // Here it is enough that the measured change has not come of the correction alone.
  const double least = judge(function.series, own, confirming_alpha).margin;
  verdict.margin = std::min(verdict.margin, std::max(corrected.margin + from_speed, least));
  return verdict;
}

/// Gives each significant new function, the heaviest first, the vanished one that is closest to it in weight.
/// `rows` are those of `functions`.
void find_predecessors(const std::vector<FunctionSeries>& functions, std::vector<Row>& rows,
                       const std::function<Verdict(const FunctionSeries&)>& judge_series) {
  std::vector<std::size_t> vanished;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (rows[index].significant && rows[index].after == 0) vanished.push_back(index);
  }
  for (std::size_t index = 0; index < rows.size() && !vanished.empty(); ++index) {
    Row& row = rows[index];
    if (!row.significant || row.before != 0) continue;
    const auto distance = [&](std::size_t old) { return std::abs(std::log(*row.after / *rows[old].before)); };
    const auto closest = std::min_element(vanished.begin(), vanished.end(),
                                          [&](std::size_t a, std::size_t b) { return distance(a) < distance(b); });
    if (distance(*closest) > std::log(most_rename_ratio)) continue;
    const FunctionSeries& old = functions[*closest];
    const FunctionSeries joined{.series = {old.series.before, functions[index].series.after},
                                .weight = old.weight + functions[index].weight};
    row.predecessor = {old.name, *rows[*closest].before, judge_series(joined).is_significant()};
    vanished.erase(closest);
  }
}

/// For the row of a binary's code without names, where those are missing by accident.
void warn_of_lost_names(const Row& row, Comparison& comparison) {
  if (row.share < notable_share) return;
  const Finding warning{"diff-unnamed-binary",
                        "{subject} has no symbols in some runs, so it is compared as a whole",
                        "record with 'hodo record --archive', or point --symfs at the recorded files",
                        {.subject = row.binary}};
  row.share < blinding_share ? comparison.ledger.add(warning) : comparison.add_blind_spot(warning);
}

}  // namespace

Noise noise_of_part(Nature nature, double total) {
  if (nature == Nature::work) return {assumed_relative_noise(nature), 1};
  return {nature == Nature::speed ? own_speed_noise : assumed_relative_noise(nature), stray_share * total};
}

void compare_functions(std::span<const EventWeights> before, std::span<const EventWeights> after,
                       Comparison& comparison) {
  const auto whole_binaries = binaries_named_unevenly(before, after);
  const auto functions = join_by_name(before, after, whole_binaries);
  if (functions.empty()) return;
  const auto& event = after.front();
  const auto nature = nature_of(event.event);
  const auto totals = total_of(functions, before.size(), after.size());
  Row total{
      .kind = RowKind::total, .name = event.event, .event = event.event, .unit = event.unit, .is_cost = event.is_cost};
  total.settle(totals, judge(totals, {assumed_relative_noise(nature), 2}, false_alarm_rate / 4));
  const double total_weight = (*total.before + *total.after) / 2;
  if (total_weight == 0) return;

  const Yardsticks yardsticks{functions};
  const auto judge_series = [&](const FunctionSeries& function) {
    return judge_function(function, yardsticks, nature, total_weight);
  };
  const bool some_were_rebuilt = comparison.ledger.has("build-id-mismatch");
  std::vector<Row> rows;
  for (const auto& function : functions) {
    auto& row = rows.emplace_back(Row{.name = function.name,
                                      .event = event.event,
                                      .binary = function.binary,
                                      .unit = event.unit,
                                      .is_cost = event.is_cost});
    row.settle(function.series, judge_series(function));
    row.share = std::max(*row.before, *row.after) / std::max(*total.before, *total.after);
    const bool is_unnamed = function.name == store::unnamed_code(function.binary);
    if (whole_binaries.contains(function.binary) || (some_were_rebuilt && is_unnamed))
      warn_of_lost_names(row, comparison);
  }
  find_predecessors(functions, rows, judge_series);
  std::stable_sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) {
    return std::pair{a.significant, std::abs(*a.change())} > std::pair{b.significant, std::abs(*b.change())};
  });
  comparison.rows.push_back(std::move(total));
  std::move(rows.begin(), rows.end(), std::back_inserter(comparison.rows));
}

}  // namespace hodo::diff
