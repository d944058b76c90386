#include "metrics/formula_node.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/core/error.hpp"
#include "base/text/text.hpp"

namespace hodo::metrics {
namespace {

using Values = std::span<const double>;

double sum_of(Values values) { return std::accumulate(values.begin(), values.end(), 0.0); }
double mean_of(Values values) { return sum_of(values) / static_cast<double>(values.size()); }

double median_of(Values values) {
  std::vector<double> sorted{values.begin(), values.end()};
  std::sort(sorted.begin(), sorted.end());
  return (sorted[sorted.size() / 2] + sorted[(sorted.size() - 1) / 2]) / 2;
}

double variance_of(Values values) {
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return squares / static_cast<double>(values.size());
}

double truth(bool holds) { return holds ? 1 : 0; }

constexpr std::size_t any_number = SIZE_MAX;

constexpr Operation operations[] = {
    {"if", Precedence::choice, 3, 3, nullptr},
    {"|", Precedence::either, 2, 2, [](Values v) { return truth(v[0] != 0 || v[1] != 0); }},
    {"&", Precedence::both, 2, 2, [](Values v) { return truth(v[0] != 0 && v[1] != 0); }},
    {"<", Precedence::comparison, 2, 2, [](Values v) { return truth(v[0] < v[1]); }},
    {">", Precedence::comparison, 2, 2, [](Values v) { return truth(v[0] > v[1]); }},
    {"<=", Precedence::comparison, 2, 2, [](Values v) { return truth(v[0] <= v[1]); }},
    {">=", Precedence::comparison, 2, 2, [](Values v) { return truth(v[0] >= v[1]); }},
    {"==", Precedence::comparison, 2, 2, [](Values v) { return truth(v[0] == v[1]); }},
    {"!=", Precedence::comparison, 2, 2, [](Values v) { return truth(v[0] != v[1]); }},
    {"+", Precedence::sum, 2, 2, [](Values v) { return v[0] + v[1]; }},
    {"-", Precedence::sum, 2, 2, [](Values v) { return v[0] - v[1]; }},
    {"*", Precedence::product, 2, 2, [](Values v) { return v[0] * v[1]; }},
    {"/", Precedence::product, 2, 2, [](Values v) { return v[0] / v[1]; }},
    {"%", Precedence::product, 2, 2, [](Values v) { return std::fmod(v[0], v[1]); }},
    {"-", Precedence::sign, 1, 1, [](Values v) { return 0 - v[0]; }},
    {"^", Precedence::power, 2, 2, [](Values v) { return std::pow(v[0], v[1]); }},
    {"min", Precedence::call, 1, any_number, [](Values v) { return *std::min_element(v.begin(), v.end()); }},
    {"max", Precedence::call, 1, any_number, [](Values v) { return *std::max_element(v.begin(), v.end()); }},
    {"sum", Precedence::call, 1, any_number, sum_of},
    {"avg", Precedence::call, 1, any_number, mean_of},
    {"mean", Precedence::call, 1, any_number, mean_of},
    {"median", Precedence::call, 1, any_number, median_of},
    {"var", Precedence::call, 1, any_number, variance_of},
    {"d_ratio", Precedence::call, 2, 2, [](Values v) { return v[0] / v[1]; }},
    {"abs", Precedence::call, 1, 1, [](Values v) { return std::abs(v[0]); }},
    {"floor", Precedence::call, 1, 1, [](Values v) { return std::floor(v[0]); }},
    {"ceil", Precedence::call, 1, 1, [](Values v) { return std::ceil(v[0]); }},
    {"sqrt", Precedence::call, 1, 1, [](Values v) { return std::sqrt(v[0]); }},
    {"log", Precedence::call, 1, 1, [](Values v) { return std::log(v[0]); }},
    {"exp", Precedence::call, 1, 1, [](Values v) { return std::exp(v[0]); }},
    {"sin", Precedence::call, 1, 1, [](Values v) { return std::sin(v[0]); }},
    {"cos", Precedence::call, 1, 1, [](Values v) { return std::cos(v[0]); }},
    {"tan", Precedence::call, 1, 1, [](Values v) { return std::tan(v[0]); }},
    {"asin", Precedence::call, 1, 1, [](Values v) { return std::asin(v[0]); }},
    {"acos", Precedence::call, 1, 1, [](Values v) { return std::acos(v[0]); }},
    {"atan", Precedence::call, 1, 1, [](Values v) { return std::atan(v[0]); }},
    {"arcsin", Precedence::call, 1, 1, [](Values v) { return std::asin(v[0]); }},
    {"arccos", Precedence::call, 1, 1, [](Values v) { return std::acos(v[0]); }},
    {"arctan", Precedence::call, 1, 1, [](Values v) { return std::atan(v[0]); }},
};

}  // namespace

const Operation* find_operation(std::string_view name, Precedence precedence) {
  for (const auto& operation : operations) {
    if (operation.precedence == precedence && equal_ignoring_case(operation.name, name)) return &operation;
  }
  return nullptr;
}

std::vector<std::string> function_names() {
  std::vector<std::string> names;
  for (const auto& operation : operations) {
    if (operation.precedence == Precedence::call) names.emplace_back(operation.name);
  }
  return names;
}

Node Node::of(const Operation& operation, std::vector<Node> operands) {
  Node node{.operation = &operation, .operands = std::move(operands)};
  for (const auto& operand : node.operands) {
    node.height = std::max(node.height, operand.height + 1);
    node.size += operand.size;
  }
  if (node.height > max_formula_height || node.size > max_formula_size) {
    throw Error{
        "the formula is too large",
        fmt::format("the limits are {} operations in a chain and {} terms", max_formula_height, max_formula_size),
        "write a long sum as sum(A,B,...)"};
  }
  return node;
}

}  // namespace hodo::metrics
