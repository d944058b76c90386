#include "profile/companions.hpp"

#include <fmt/format.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <string_view>

namespace hodo::profile {
namespace {

struct NamedRatio {
  std::string_view name;
  perf_hw_id dividend;
  perf_hw_id divisor;
  double scale;
};

constexpr NamedRatio named_ratios[] = {
    {"IPC", PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES, 1},
    {"branch miss %", PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 100},
    {"cache miss %", PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES, 100},
};

}  // namespace

Companions::Companions(const Rows& rows, std::size_t event) : rows_{rows} {
  const auto& events = rows.profile().events;
  std::vector<const EventSummary*> operands{&events[event]};
  for (std::size_t index = event + 1; index < events.size() && events[index].role.companion_of == event; ++index) {
    if (std::find(names_.begin(), names_.end(), events[index].name) != names_.end()) continue;
    operands.push_back(&events[index]);
    names_.push_back(events[index].name);
    auto& counts = counts_.emplace_back();
    for (const auto& row : rows.of_event(index)) counts[key_of(row)] += row.self.period;
  }
  choose_metrics(operands);
}

/// The well-known ratios whose operands are there, and for every other companion its rate.
void Companions::choose_metrics(std::span<const EventSummary* const> operands) {
  const auto index_of = [&](perf_hw_id wanted) {
    const auto is_wanted = [&](const EventSummary* event) { return event->hardware_id == wanted; };
    return static_cast<std::size_t>(std::find_if(operands.begin(), operands.end(), is_wanted) - operands.begin());
  };
  std::vector<bool> is_used(operands.size());
  for (const auto& named : named_ratios) {
    const Ratio ratio{index_of(named.dividend), index_of(named.divisor), named.scale};
    if (std::max(ratio.dividend, ratio.divisor) == operands.size()) continue;
    metric_names_.emplace_back(named.name);
    ratios_.push_back(ratio);
    is_used[ratio.dividend] = is_used[ratio.divisor] = true;
  }
  const auto& sampled = *operands[0];
  for (std::size_t index = 1; index < operands.size(); ++index) {
    if (is_used[index]) continue;
    const bool per_time = sampled.counts_nanoseconds && !operands[index]->counts_nanoseconds;
    metric_names_.push_back(fmt::format("{} per {}", operands[index]->name, per_time ? "ms" : sampled.name));
    ratios_.push_back({index, 0, per_time ? 1e6 : 1});
  }
}

std::vector<TextId> Companions::key_of(const Row& row) const {
  std::vector<TextId> values(rows_.options().keys.size());
  for (std::size_t key = 0; key < values.size(); ++key) values[key] = rows_.value(row, key);
  return values;
}

std::vector<std::uint64_t> Companions::counts(const Row& row) const {
  std::vector<std::uint64_t> result;
  for (const auto& by_key : counts_) {
    const auto found = by_key.find(key_of(row));
    result.push_back(found == by_key.end() ? 0 : found->second);
  }
  return result;
}

std::vector<std::optional<double>> Companions::metrics(const Row& row) const {
  const auto companions = counts(row);
  const auto operand = [&](std::size_t index) {
    return static_cast<double>(index == 0 ? row.self.period : companions[index - 1]);
  };
  std::vector<std::optional<double>> result;
  for (const auto& [dividend, divisor, scale] : ratios_) {
    result.push_back(operand(divisor) == 0 ? std::nullopt
                                           : std::optional{scale * operand(dividend) / operand(divisor)});
  }
  return result;
}

}  // namespace hodo::profile
