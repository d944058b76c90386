#include "metrics/formula.hpp"

#include <fmt/core.h>

#include <random>

#include "support/support.hpp"

namespace hodo::test {
namespace {

using metrics::Formula;

metrics::Outcome outcome_of(const Formula& formula) {
  return formula.evaluate([](std::string_view name) -> std::optional<double> {
    if (name == "missing") return std::nullopt;
    return name == "zero" ? 0 : static_cast<double>(name.size());
  });
}

metrics::Outcome outcome_of(std::string_view text) { return outcome_of(Formula::parse(text)); }

std::string random_formula(std::mt19937& random, int depth) {
  constexpr std::string_view leaves[] = {"2", "0.5", "abc", "{a-b}", "zero"};
  constexpr std::string_view operators[] = {"+", "-", "*", "/", "%", "^", "<", ">=", "&", "|"};
  if (depth == 0) return std::string{leaves[random() % std::size(leaves)]};
  const auto a = random_formula(random, depth - 1);
  const auto b = random_formula(random, static_cast<int>(random() % static_cast<unsigned>(depth)));
  switch (random() % 6) {
    case 0: return fmt::format("(-{})", a);
    case 1: return fmt::format("max({},{})", a, b);
    case 2: return fmt::format("({} if {} else {})", a, b, random_formula(random, depth - 1));
    case 3: return fmt::format("({}{}{})", b, operators[random() % std::size(operators)], a);
    default: return fmt::format("({}{}{})", a, operators[random() % std::size(operators)], b);
  }
}

TEST(Formula, FollowsTheUsualRulesOfArithmetic) {
  const std::pair<std::string_view, double> cases[] = {{"1+2*3", 7},
                                                       {"8/4/2", 1},
                                                       {"10-3-2", 5},
                                                       {"2^3^2", 512},
                                                       {"-2^2", -4},
                                                       {"2^-1", 0.5},
                                                       {"7%4", 3},
                                                       {"1.E03*1.0e-3", 1},
                                                       {"0x10+.5", 16.5},
                                                       {"2*-abc", -6},
                                                       {"min(3,1,2)", 1},
                                                       {"MAX(3,4)", 4},
                                                       {"sum(1,2,3)", 6},
                                                       {"avg(1,2,6)", 3},
                                                       {"median(9,1,2,4)", 3},
                                                       {"var(1,3)", 1},
                                                       {"floor(-1.5)", -2},
                                                       {"sqrt(abs(-9))", 3},
                                                       {"log(exp(2))", 2},
                                                       {"cos(0)", 1},
                                                       {"1<2 & 2 > = 2", 1},
                                                       {"1==2 || 1!=1", 0},
                                                       {"1 if 0 else 2 if 1 else 3", 2},
                                                       {"1+1 if ab<3 else 9", 2}};
  for (const auto& [text, value] : cases) EXPECT_DOUBLE_EQ(outcome_of(text).value.value_or(-99), value) << text;
}

TEST(Formula, HasNoValueRatherThanAWrongOne) {
  EXPECT_EQ(outcome_of("0*missing").reason, "'missing' was not counted");
  EXPECT_EQ(outcome_of("min(1,1/zero)").reason, "division by zero");
  EXPECT_EQ(outcome_of("zero/zero").reason, "division by zero");
  EXPECT_FALSE(outcome_of("sqrt(-1)").value);
  EXPECT_FALSE(outcome_of("1e308*10").value);
  EXPECT_EQ(outcome_of("1 if ab else missing").value, 1);
}

TEST(Formula, MatchesTheLongestDeclaredName) {
  const std::vector<std::string> declared{"PMC1", "PMC10", "CBOX0C0:STATE=0x3F", "page-faults", "e"};
  EXPECT_EQ(Formula::parse("pmc10+PMC1*cbox0c0:state=0x3f-page-faults/1e3+exp(e)", declared).variables(),
            (std::vector<std::string>{"PMC10", "PMC1", "CBOX0C0:STATE=0x3F", "page-faults", "e"}));
}

TEST(Formula, BindingDropsTheBranchNotTaken) {
  const auto bound = Formula::parse("(any/2 if smt else own)*2").bind([](std::string_view name) {
    return name == "smt" ? Formula::number(0) : Formula::variable(fmt::format("cpu/{}}}/", name));
  });
  EXPECT_EQ(bound.variables(), std::vector<std::string>{"cpu/own}/"});
  EXPECT_EQ(Formula::parse(bound.text()).variables(), bound.variables());
}

TEST(Formula, ItsTextReadsBackToTheSameValue) {
  std::mt19937 random{11};
  for (int round = 0; round < 1'000; ++round) {
    const auto formula = Formula::parse(random_formula(random, 4));
    ASSERT_EQ(outcome_of(formula.text()).value, outcome_of(formula).value) << formula.text();
  }
}

TEST(Formula, NamesMistakesAndRefusesWhatIsTooLarge) {
  std::string chain = "1";
  for (int term = 0; term < 100'000; ++term) chain += "+1";
  const std::pair<std::string, std::string_view> cases[] = {{"", "is missing at character 1"},
                                                            {"(1+2", "')' is missing"},
                                                            {"1+2)", "closes nothing at character 4"},
                                                            {"a b", "operator is missing"},
                                                            {"sqr(4)", "did you mean 'sqrt'"},
                                                            {"abs(1,2)", "takes 1 value"},
                                                            {"1 if 2", "'else' is missing"},
                                                            {"1e999", "out of range"},
                                                            {std::string(100'000, '('), "nested more than 200"},
                                                            {std::string(100'000, '-'), "nested more than 200"},
                                                            {chain, "too large"}};
  for (const auto& mistake : cases)
    EXPECT_TRUE(contains(error_of([&] { Formula::parse(mistake.first); }), mistake.second));
}

}  // namespace
}  // namespace hodo::test
