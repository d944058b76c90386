#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "profile/rows.hpp"

namespace hodo::profile {

/// For the rows of an event that sampled, what its companions counted there and the metrics that follow.
/// A companion's count is its change over the periods that ended in the row.
class Companions {
 public:
  Companions(const Rows& rows, std::size_t event);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] const std::vector<std::string>& metric_names() const { return metric_names_; }
  /// One for each of `names()`.
  [[nodiscard]] std::vector<std::uint64_t> counts(const Row& row) const;
  /// One for each of `metric_names()`; nothing where the divisor is 0.
  [[nodiscard]] std::vector<std::optional<double>> metrics(const Row& row) const;

 private:
  /// Operand 0 is the sampling event, and its companions follow.
  struct Ratio {
    std::size_t dividend = 0;
    std::size_t divisor = 0;
    double scale = 1;
  };

  void choose_metrics(std::span<const EventSummary* const> operands);
  [[nodiscard]] std::vector<TextId> key_of(const Row& row) const;

  const Rows& rows_;
  std::vector<std::string> names_;
  std::vector<std::map<std::vector<TextId>, std::uint64_t>> counts_;
  std::vector<std::string> metric_names_;
  std::vector<Ratio> ratios_;
};

}  // namespace hodo::profile
