#include "metrics/formula.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

namespace hodo::metrics {
namespace {

bool is_choice(const Node& node) { return node.operation != nullptr && node.operation->apply == nullptr; }

void collect_variables(const Node& node, std::set<std::string_view>& seen, std::vector<std::string>& names) {
  if (!node.variable.empty() && seen.insert(node.variable).second) names.push_back(node.variable);
  for (const auto& operand : node.operands) collect_variables(operand, seen, names);
}

Outcome evaluate_node(const Node& node, const Formula::Lookup& lookup) {
  if (node.is_number()) return {node.number};
  if (node.operation == nullptr) {
    if (const auto value = lookup(node.variable); value && std::isfinite(*value)) return {value};
    if (node.variable.starts_with('#')) return {.reason = fmt::format("{} is not known", node.variable.substr(1))};
    return {.reason = fmt::format("'{}' was not counted", node.variable)};
  }
  if (is_choice(node)) {
    auto condition = evaluate_node(node.operands[0], lookup);
    return condition.value ? evaluate_node(node.operands[*condition.value != 0 ? 1 : 2], lookup) : condition;
  }
  std::vector<double> values;
  values.reserve(node.operands.size());
  for (const auto& operand : node.operands) {
    auto outcome = evaluate_node(operand, lookup);
    if (!outcome.value) return outcome;
    values.push_back(*outcome.value);
  }
  const double result = node.operation->apply(values);
  if (std::isfinite(result)) return {result};
  if (values.size() == 2 && values[1] == 0) return {.reason = "division by zero"};
  return {.reason = fmt::format("the result of '{}' is not a finite number", node.operation->name)};
}

template <class Binding>
Node bind_node(const Node& node, const Binding& binding) {
  if (node.operation == nullptr) return node.is_number() ? node : binding(node.variable);
  std::vector<Node> operands;
  for (const auto& operand : node.operands) {
    operands.push_back(bind_node(operand, binding));
    if (!is_choice(node) || operands.size() != 1) continue;
    const auto condition = evaluate_node(operands[0], [](std::string_view) { return std::nullopt; });
    if (condition.value) return bind_node(node.operands[*condition.value != 0 ? 1 : 2], binding);
  }
  return Node::of(*node.operation, std::move(operands));
}

void append_variable(std::string& text, const std::string& name) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '.';
  };
  if (std::isalpha(static_cast<unsigned char>(name.front())) != 0 && std::all_of(name.begin(), name.end(), is_plain) &&
      name != "if" && name != "else") {
    text += name;
    return;
  }
  text += '{';
  for (const char letter : name) {
    if (letter == '}' || letter == '\\') text += '\\';
    text += letter;
  }
  text += '}';
}

Precedence precedence_of(const Node& node) {
  if (node.operation != nullptr) return node.operation->precedence;
  return node.number < 0 ? Precedence::sign : Precedence::call;
}

void append_node(std::string& text, const Node& node);

/// `may_tie`: an operand of the same precedence needs no parentheses on this side.
void append_operand(std::string& text, const Node& parent, std::size_t index, bool may_tie) {
  const auto& operand = parent.operands[index];
  const bool bare =
      may_tie ? precedence_of(operand) >= precedence_of(parent) : precedence_of(operand) > precedence_of(parent);
  if (!bare) text += '(';
  append_node(text, operand);
  if (!bare) text += ')';
}

void append_node(std::string& text, const Node& node) {
  if (node.is_number()) {
    text += fmt::format("{}", node.number);
  } else if (node.operation == nullptr) {
    append_variable(text, node.variable);
  } else if (is_choice(node)) {
    append_operand(text, node, 1, false);
    append_operand(text += " if ", node, 0, false);
    append_operand(text += " else ", node, 2, true);
  } else if (precedence_of(node) == Precedence::sign) {
    append_operand(text += '-', node, 0, true);
  } else if (precedence_of(node) == Precedence::call) {
    text += node.operation->name;
    for (const auto& operand : node.operands)
      append_node(text += &operand == node.operands.data() ? "(" : ", ", operand);
    text += ')';
  } else {
    const bool from_the_left = precedence_of(node) != Precedence::power;
    append_operand(text, node, 0, from_the_left);
    append_operand(text += fmt::format(" {} ", node.operation->name), node, 1, !from_the_left);
  }
}

}  // namespace

Formula Formula::of(Node root) {
  Formula formula;
  formula.root_ = std::move(root);
  return formula;
}

Formula Formula::number(double value) { return of({.number = value}); }
Formula Formula::variable(std::string name) { return of({.variable = std::move(name)}); }

std::vector<std::string> Formula::variables() const {
  std::set<std::string_view> seen;
  std::vector<std::string> names;
  collect_variables(root_, seen, names);
  return names;
}

Formula Formula::bind(const std::function<Formula(std::string_view)>& binding) const {
  return of(bind_node(root_, [&](std::string_view name) { return std::move(binding(name).root_); }));
}

Outcome Formula::evaluate(const Lookup& lookup) const { return evaluate_node(root_, lookup); }

std::string Formula::text() const {
  std::string text;
  append_node(text, root_);
  return text;
}

}  // namespace hodo::metrics
