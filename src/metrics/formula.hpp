#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/formula_node.hpp"

namespace hodo::metrics {

/// A number, or the reason why there is none.
struct Outcome {
  std::optional<double> value;
  std::string reason;  ///< Such as "'cycles' was not counted" or "division by zero".
};

/// Arithmetic over named variables; docs/groups.md gives the language.
class Formula {
 public:
  using Lookup = std::function<std::optional<double>(std::string_view variable)>;

  /// `declared` names are recognised in any letter case and whatever they hold, longest first. Any other name
  /// is a word or stands in braces. Throws Error with the position of a mistake.
  static Formula parse(std::string_view text, std::span<const std::string> declared = {});

  static Formula number(double value);
  static Formula variable(std::string name);

  /// Each variable once, in order of first use.
  [[nodiscard]] std::vector<std::string> variables() const;

  /// Replaces every variable, and drops the branches that constant conditions rule out.
  [[nodiscard]] Formula bind(const std::function<Formula(std::string_view variable)>& binding) const;

  /// Has no value when a variable it needs has none, or when the result is not a finite number.
  [[nodiscard]] Outcome evaluate(const Lookup& lookup) const;

  /// Text that `parse` reads back, with no declared names, to an equal formula.
  [[nodiscard]] std::string text() const;

 private:
  static Formula of(Node root);

  Node root_;
};

}  // namespace hodo::metrics
