#include "diff/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "base/core/error.hpp"
#include "results/result_json.hpp"
#include "results/sums.hpp"

namespace hodo::diff {
namespace {

constexpr std::string_view elapsed_name = "elapsed";
/// What starting a process, an interrupt or a preemption adds or takes away.
constexpr double process_jitter_ns = 500'000;
constexpr double region_jitter_ns = 50'000;
/// Where the stack and the mappings land costs a few page faults more or less.
constexpr double count_jitter = 2;
/// How far a count's rate while it was not counted may be from its rate while it was.
constexpr double extrapolation_error = 0.1;

Reading reading_of(const results::Count& count) {
  const double value = count.value().value_or(0);
  const double extrapolation = extrapolation_error * value * (1 - count.amount.coverage());
  const bool is_chance_count = nature_of(count.event) != Nature::work && count.unit.empty();
  return {value, extrapolation * extrapolation + (is_chance_count ? value : 0)};
}

Noise noise_of(const Row& row) {
  if (row.kind == RowKind::metric) return {assumed_relative_noise(Nature::speed), 0};
  const auto nature = nature_of(row.event);
  const double jitter_ns = row.kind == RowKind::region ? region_jitter_ns : process_jitter_ns;
  if (row.unit == "ns") return {assumed_relative_noise(nature), jitter_ns};
  return {assumed_relative_noise(nature), row.unit.empty() && row.is_cost ? count_jitter : 0};
}

class ResultComparer {
 public:
  ResultComparer(const Sides& files, const std::string& event) : event_{event}, comparison_{files} {}

  Comparison run() && {
    for (const auto& file : comparison_.files.before) comparison_.runs_before += read(file, &Series::before);
    for (const auto& file : comparison_.files.after) comparison_.runs_after += read(file, &Series::after);
    const auto is_compared = [](const Quantity& one) {
      return !one.series.before.empty() && !one.series.after.empty();
    };
    const auto costs = std::count_if(quantities_.begin(), quantities_.end(),
                                     [&](auto& one) { return is_compared(one) && one.row.is_cost; });
    const auto is_counted = [&](const Quantity& one) {
      return is_compared(one) && (one.row.name != elapsed_name || event_ == elapsed_name);
    };
    if (std::none_of(quantities_.begin(), quantities_.end(), is_counted)) {
      throw Error{"cannot compare the results",
                  event_.empty() ? "they have no counted event in common"
                                 : fmt::format("they do not both have a count of '{}'", event_),
                  "run 'hodo stat' with the same events for both"};
    }
    const double alpha = false_alarm_rate / static_cast<double>(std::max<std::ptrdiff_t>(costs, 1));
    for (auto& quantity : quantities_) {
      if (is_compared(quantity)) {
        quantity.row.settle(quantity.series, judge(quantity.series, noise_of(quantity.row), alpha));
      } else {
        keep_one_sided(quantity);
      }
      comparison_.rows.push_back(std::move(quantity.row));
    }
    std::stable_sort(comparison_.rows.begin(), comparison_.rows.end(), [](auto& a, auto& b) {
      return std::pair{a.kind, a.kind == RowKind::region ? std::string_view{a.name} : ""} <
             std::pair{b.kind, b.kind == RowKind::region ? std::string_view{b.name} : ""};
    });
    if (user_only_.size() > 1) {
      comparison_.add_blind_spot({"diff-unlike-events", "some runs count the kernel's share and others only user mode",
                                  "measure every run with the same privilege"});
    }
    comparison_.finish();
    return std::move(comparison_);
  }

 private:
  using Side = std::vector<Reading> Series::*;
  struct Quantity {
    Row row;
    Series series;
    std::size_t last_run = 0;
  };

  void keep_one_sided(Quantity& quantity) {
    auto& [row, series, last_run] = quantity;
    const bool is_old = !series.before.empty();
    (is_old ? row.before : row.after) = mean_of(is_old ? series.before : series.after);
    if (row.kind == RowKind::metric) return;
    const Finding warning{"diff-not-compared",
                          "'{subject}' is not fully compared, as the {detail} runs lack values",
                          "measure the same events and regions in every run, or choose one event with -e",
                          {.subject = row.name, .detail = is_old ? "new" : "old"}};
    // A region may have been taken out of the program.
    if (is_old && row.kind == RowKind::count) return comparison_.add_blind_spot(warning);
    comparison_.ledger.add(warning);
  }

  /// An event that several groups count is taken once in a run.
  void add(Row row, Reading reading) {
    if (!event_.empty() && row.event != event_) return;
    const auto [entry, is_new] = indices_.try_emplace({row.kind, row.name, row.event, row.unit}, quantities_.size());
    if (is_new) quantities_.push_back({std::move(row)});
    auto& quantity = quantities_[entry->second];
    if (std::exchange(quantity.last_run, run_) != run_) (quantity.series.*side_).push_back(reading);
  }

  void add_run(const results::Values& values, std::uint64_t elapsed_ns) {
    ++run_;
    for (const auto& count : values.counts) {
      if (!count.has_value()) continue;
      add({.kind = RowKind::count, .name = count.event, .event = count.event, .unit = count.unit}, reading_of(count));
    }
    const std::string elapsed{elapsed_name};
    add({.kind = RowKind::count, .name = elapsed, .event = elapsed, .unit = "ns"}, {static_cast<double>(elapsed_ns)});
    for (const auto& metric : values.metrics) {
      if (metric.value)
        add({.kind = RowKind::metric, .name = metric.name, .unit = metric.unit, .is_cost = false}, {*metric.value});
    }
  }

  void add_region(const results::Region& region) {
    const auto row = [&](const std::string& event, const std::string& unit, bool is_cost) {
      return Row{.kind = RowKind::region, .name = region.name, .event = event, .unit = unit, .is_cost = is_cost};
    };

    for (const auto& count : region.values.counts) {
      if (count.has_value()) add(row(count.event, count.unit, true), reading_of(count));
    }
    if (region.has_time()) add(row("time", "ns", true), {static_cast<double>(region.time_ns)});
    add(row("calls", "", false), {static_cast<double>(region.calls)});
    if (region.items > 0) add(row("items", "", false), {static_cast<double>(region.items)});
  }

  /// Returns the number of runs in the file.
  std::size_t read(const std::string& file, Side side) {
    const auto result = results::read_result(file);
    side_ = side;
    comparison_.add_warnings_of(file, side == &Series::before ? Age::old : Age::recent, result.ledger);
    comparison_.note_ending(file, result.was_cut_short);
    if (result.exit_status) comparison_.exit_statuses.emplace_back(file, *result.exit_status);
    user_only_.insert(std::any_of(result.values.counts.begin(), result.values.counts.end(),
                                  [](auto& count) { return count.user_only; }));
    for (const auto& repeat : result.runs) add_run(repeat.values, repeat.elapsed_ns);
    if (result.runs.empty()) add_run(result.values, result.elapsed_ns);
    for (const auto& regions : results::sums_of_each_run(result)) {
      ++run_;
      for (const auto& region : regions) add_region(region);
    }
    return std::max<std::size_t>(1, result.runs.size());
  }

  const std::string& event_;
  Comparison comparison_;
  std::vector<Quantity> quantities_;
  std::map<std::tuple<RowKind, std::string, std::string, std::string>, std::size_t> indices_;
  std::set<bool> user_only_;
  Side side_ = &Series::before;
  std::size_t run_ = 0;
};

}  // namespace

Comparison compare_results(const Sides& files, const std::string& event) { return ResultComparer{files, event}.run(); }

}  // namespace hodo::diff
