#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The tree of a formula, and the operations that its inner nodes apply.

namespace hodo::metrics {

inline constexpr std::size_t max_formula_nesting = 200;
inline constexpr std::size_t max_formula_height = 1'000;  ///< A sum of N terms is N high.
inline constexpr std::size_t max_formula_size = 100'000;

/// How tightly an operation binds, the loosest first.
enum class Precedence : std::uint8_t { choice, either, both, comparison, sum, product, sign, power, call };

struct Operation {
  std::string_view name;
  Precedence precedence;
  std::size_t fewest_operands;
  std::size_t most_operands;
  /// Null for a choice, which evaluates only the branch it takes. Its operands are the condition and both branches.
  double (*apply)(std::span<const double> operands);
};

/// Null if there is none.
[[nodiscard]] const Operation* find_operation(std::string_view name, Precedence precedence);
[[nodiscard]] std::vector<std::string> function_names();

/// A number, a variable, or an operation on other nodes.
struct Node {
  double number = 0;
  std::string variable;
  const Operation* operation = nullptr;
  std::vector<Node> operands;
  std::size_t height = 1;
  std::size_t size = 1;

  /// Throws past the limits above, which keep every walk of a tree shallow and quick.
  static Node of(const Operation& operation, std::vector<Node> operands);

  [[nodiscard]] bool is_number() const { return operation == nullptr && variable.empty(); }
};

}  // namespace hodo::metrics
