#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "base/core/error.hpp"
#include "base/text/display.hpp"
#include "base/text/text.hpp"
#include "events/syntax.hpp"
#include "metrics/formula.hpp"

namespace hodo::metrics {
namespace {

bool is_digit(char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; }

/// '#', '@' and '\' occur in the names of perf's metric files.
bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
         std::string_view{"_.:#@\\"}.find(letter) != std::string_view::npos;
}

template <class... Nodes>
Node node_of(const Operation* operation, Nodes... nodes) {
  std::vector<Node> operands;
  (operands.push_back(std::move(nodes)), ...);
  return Node::of(*operation, std::move(operands));
}

class FormulaParser {
 public:
  FormulaParser(std::string_view text, std::span<const std::string> declared)
      : text_{text}, rest_{text}, declared_{declared} {}

  Node whole() {
    auto root = expression();
    if (skip_spaces().starts_with(')')) throw mistake("this ')' closes nothing");
    if (rest_.starts_with(',')) throw stray_comma();
    if (!rest_.empty()) throw mistake("an operator is missing");
    return root;
  }

 private:
  [[nodiscard]] Error mistake(const std::string& cause, std::string remedy = {}) const {
    return {fmt::format("cannot read the formula '{}'", fit_width(text_, 80)),
            fmt::format("{} at character {}", cause, text_.size() - rest_.size() + 1), std::move(remedy)};
  }

  [[nodiscard]] Error stray_comma() const {
    return mistake("a comma is out of place",
                   "write numbers as 1000 and 0.5; commas only separate a function's values");
  }

  std::string_view skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_;
  }

  bool accept(std::string_view token) {
    if (!skip_spaces().starts_with(token)) return false;
    if (is_name_letter(token.back()) && rest_.size() > token.size() && is_name_letter(rest_[token.size()]))
      return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) throw rest_.starts_with(',') ? stray_comma() : mistake(fmt::format("'{}' is missing", token));
  }

  Node nested(Node (FormulaParser::*part)()) {
    if (++depth_ > max_formula_nesting)
      throw mistake(fmt::format("it is nested more than {} deep", max_formula_nesting));
    auto node = (this->*part)();
    --depth_;
    return node;
  }

  Node expression() {
    auto value = binary(Precedence::either);
    if (!accept("if")) return value;
    auto condition = binary(Precedence::either);
    expect("else");
    return node_of(find_operation("if", Precedence::choice), std::move(condition), std::move(value),
                   nested(&FormulaParser::expression));
  }

  /// Takes the next operator if it binds at least as tightly as `loosest`.
  const Operation* accept_operator(Precedence loosest) {
    if (skip_spaces().empty()) return nullptr;
    const auto before = rest_;
    std::string symbol(1, rest_.front());
    rest_.remove_prefix(1);
    // Intel's files write "> =".
    if (symbol.find_first_of("<>=!") == 0 && accept("=")) symbol += '=';
    if (symbol == "&" || symbol == "|") accept(symbol);
    for (auto level = loosest; level <= Precedence::product; level = tighter(level)) {
      if (const auto* operation = find_operation(symbol, level)) return operation;
    }
    rest_ = before;
    return nullptr;
  }

  static Precedence tighter(Precedence level) { return static_cast<Precedence>(static_cast<int>(level) + 1); }

  Node binary(Precedence loosest) {
    auto left = signed_power();
    while (const auto* operation = accept_operator(loosest)) {
      left = node_of(operation, std::move(left), binary(tighter(operation->precedence)));
    }
    return left;
  }

  Node signed_power() {
    if (accept("+")) return nested(&FormulaParser::signed_power);
    if (accept("-")) return node_of(find_operation("-", Precedence::sign), nested(&FormulaParser::signed_power));
    auto base = primary();
    if (!accept("^")) return base;
    return node_of(find_operation("^", Precedence::power), std::move(base), nested(&FormulaParser::signed_power));
  }

  Node primary() {
    if (++terms_ > max_formula_size)
      throw mistake(fmt::format("it passes the limit of {} terms", with_commas(max_formula_size)));
    if (accept("(")) {
      auto inner = nested(&FormulaParser::expression);
      expect(")");
      return inner;
    }
    if (accept("{")) {
      auto name = take_name([](char letter) { return letter != '}'; });
      expect("}");
      return {.variable = std::move(name)};
    }
    if (const auto* name = accept_declared()) return {.variable = *name};
    if (!rest_.empty() && (is_digit(rest_.front()) || rest_.front() == '.')) return number();
    auto name = take_name(is_name_letter);
    return accept("(") ? call(name) : Node{.variable = std::move(name)};
  }

  [[nodiscard]] bool is_next(std::string_view name) const {
    if (name.empty() || rest_.size() < name.size()) return false;
    // A group may declare a thousand names, which mostly differ in their last letter.
    constexpr int case_bit = 'a' - 'A';
    if ((rest_[name.size() - 1] | case_bit) != (name.back() | case_bit)) return false;
    if (!equal_ignoring_case(rest_.substr(0, name.size()), name)) return false;
    return rest_.size() == name.size() || (!is_name_letter(rest_[name.size()]) && rest_[name.size()] != '(');
  }

  const std::string* accept_declared() {
    const std::string* longest = nullptr;
    for (const auto& name : declared_) {
      if (!is_next(name)) continue;
      if (longest == nullptr || name.size() > longest->size() ||
          (name.size() == longest->size() && rest_.starts_with(name))) {
        longest = &name;
      }
    }
    if (longest != nullptr) rest_.remove_prefix(longest->size());
    return longest;
  }

  std::string take_name(bool (*belongs)(char)) {
    std::string name;
    for (; !rest_.empty() && belongs(rest_.front()); rest_.remove_prefix(1)) {
      if (rest_.front() == '\\' && rest_.size() > 1) rest_.remove_prefix(1);
      name += rest_.front();
    }
    if (name.empty()) throw mistake("a number, a name or '(' is missing");
    return name;
  }

  Node number() {
    const bool is_hex = rest_.starts_with("0x") || rest_.starts_with("0X");
    double value = 0;
    const auto [end, error] = std::from_chars(rest_.data() + (is_hex ? 2 : 0), rest_.data() + rest_.size(), value,
                                              is_hex ? std::chars_format::hex : std::chars_format::general);
    if (error != std::errc{} || !std::isfinite(value)) throw mistake("a number is malformed or out of range");
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    return {.number = value};
  }

  Node call(const std::string& name) {
    // perf's ways to ask about an event or the CPU. Whoever binds the variables knows.
    if (name == "source_count" || name == "has_event" || name == "strcmp_cpuid_str") {
      skip_spaces();
      const auto event = take_name(is_name_letter);
      expect(")");
      return {.variable = fmt::format("#{} {}", name, event)};
    }
    const auto* function = find_operation(name, Precedence::call);
    if (function == nullptr) {
      throw mistake(fmt::format("'{}' is no function", name), events::suggestion(name, function_names(), ""));
    }
    std::vector<Node> operands;
    do operands.push_back(nested(&FormulaParser::expression));
    while (accept(","));
    if (operands.size() < function->fewest_operands || operands.size() > function->most_operands) {
      throw mistake(fmt::format("{} takes {}", name, counted(function->fewest_operands, "value")));
    }
    expect(")");
    return Node::of(*function, std::move(operands));
  }

  std::string_view text_;
  std::string_view rest_;
  std::span<const std::string> declared_;
  std::size_t depth_ = 0;
  std::size_t terms_ = 0;
};

}  // namespace

Formula Formula::parse(std::string_view text, std::span<const std::string> declared) {
  return of(FormulaParser{text, declared}.whole());
}

}  // namespace hodo::metrics
