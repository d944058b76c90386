// How a value varies, kept in constant memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace hodo::results {

enum class Over : std::uint8_t { rows, runs, ranks };

/// "rows", "runs" or "ranks".
[[nodiscard]] std::string_view over_name(Over over);

struct Spread {
  Over over = Over::rows;
  std::uint64_t count = 0;
  double sum = 0;
  double min = 0;
  double max = 0;
  std::uint64_t min_at = 0;  ///< The row, run or rank with the least value.
  std::uint64_t max_at = 0;
  double squared_deviations = 0;

  void add(double value, std::uint64_t at);
  /// Adds many zeros at once to values that are not negative; the first is `at`.
  void add_zeros(std::uint64_t zeros, std::uint64_t at);
  [[nodiscard]] double mean() const { return count == 0 ? 0 : sum / static_cast<double>(count); }
  /// Of a sample; nothing for fewer than two values.
  [[nodiscard]] std::optional<double> standard_deviation() const;
  /// Half the width of the mean's 95% confidence interval, by Student's t.
  [[nodiscard]] std::optional<double> margin_95() const;
  /// max / mean - 1: 0 when all are equal.
  [[nodiscard]] std::optional<double> imbalance() const;
};

[[nodiscard]] const Spread* find_spread(const std::vector<Spread>& spreads, Over over);
/// Adds `value` to the spread of that kind, making it if need be.
void add_to_spread(std::vector<Spread>& spreads, Over over, std::optional<double> value, std::uint64_t at);

}  // namespace hodo::results
