#include <fmt/format.h>

#include <cmath>
#include <random>

#include "profile/rows.hpp"
#include "profile/simplify.hpp"
#include "support/made_up_profile.hpp"
#include "support/support.hpp"

namespace hodo::profile {
namespace {

using test::made_up_profile;
using test::MadeUpStack;

std::vector<MadeUpStack> random_stacks(unsigned seed, std::size_t count) {
  std::mt19937 random{seed};
  const std::vector<std::string> names{"a", "b", "c", "d", "~b", "~e"};
  std::vector<MadeUpStack> stacks(count);
  for (auto& stack : stacks) {
    stack.frames = names[random() % 4];
    for (auto depth = random() % 9; depth > 0; --depth) stack.frames += ";" + names[random() % names.size()];
    stack.period = 1 + random() % 1000;
    stack.thread = static_cast<std::uint32_t>(random() % 3);
    stack.bucket = static_cast<std::uint32_t>(random() % 256);
  }
  return stacks;
}

using PeriodsByName = std::map<std::string, std::uint64_t>;

PeriodsByName periods_by_symbol(const Profile& profile, bool children) {
  const Rows rows{profile, {.keys = parse_sort_keys("symbol"), .by_children = children}};
  PeriodsByName periods;
  for (const auto& row : rows.of_event(0)) {
    if (rows.period(row) > 0) periods[profile[rows.value(row, 0)]] = rows.period(row);
  }
  return periods;
}

/// Each call as its depth, name and period: "0 main 10, 1 parse 7".
std::string tree_of(const Profile& profile, std::string_view symbol, CallOrder order, bool children, double least = 0) {
  const Rows rows{profile, {parse_sort_keys("symbol"), children, TreeOptions{order, least}}};
  std::string text;
  for (const auto& row : rows.of_event(0)) {
    if (profile[rows.value(row, 0)] != symbol) continue;
    for (const auto& call : row.calls) {
      text += fmt::format("{}{} {} {}", text.empty() ? "" : ", ", call.depth, profile.name(call.frame), call.period);
    }
  }
  return text;
}

TEST(StackTree, IsTheSameInWhateverOrderStacksArrive) {
  auto stacks = random_stacks(1, 300);
  const auto first = made_up_profile(stacks);
  std::reverse(stacks.begin(), stacks.end());
  const auto second = made_up_profile(stacks);

  ASSERT_EQ(first.groups[0].stacks.size(), second.groups[0].stacks.size());
  first.groups[0].stacks.for_each_node([&](NodeId id, const StackTree::Node& node) {
    const auto& other = second.groups[0].stacks[id];
    EXPECT_EQ(std::tie(node.frame, node.parent, node.end, node.total_period),
              std::tie(other.frame, other.parent, other.end, other.total_period));
  });
}

TEST(StackTree, JoinedPartsEqualOneBuiltWhole) {
  std::mt19937 random{4};
  // The parts number frames in their own ways, and the last has two numbers for frame 0.
  const auto ids = [](std::vector<std::uint32_t> numbers) {
    std::vector<FrameId> frames(numbers.size());
    std::ranges::transform(numbers, frames.begin(), id_at<FrameId>);
    return frames;
  };
  const std::array frames{ids({0, 1, 2}), ids({2, 0, 1}), ids({0, 2, 0})};
  std::array<store::StackTreeBuilder, 3> builders;
  store::StackTreeBuilder whole;
  std::vector<std::tuple<std::size_t, NodeId, NodeId>> ends;
  for (std::size_t stack = 0; stack < 600; ++stack) {
    const std::size_t part = stack % 3;
    NodeId in_part = root_node;
    NodeId in_whole = root_node;
    for (auto depth = 1 + random() % 6; depth > 0; --depth) {
      const auto frame = id_at<FrameId>(random() % 3);
      in_part = builders[part].child(in_part, frame);
      in_whole = whole.child(in_whole, frames[part][raw(frame)]);
    }
    builders[part].add(in_part, {1, stack});
    whole.add(in_whole, {1, stack});
    ends.emplace_back(part, in_part, in_whole);
  }
  std::vector<store::StackTreeBuilder::Part> parts{
      {&builders[0], frames[0]}, {&builders[1], frames[1]}, {&builders[2], frames[2]}};
  const StackTree joined = store::StackTreeBuilder::join(parts);
  const auto expected = whole.finish();

  ASSERT_EQ(joined.size(), expected.tree.size());
  EXPECT_EQ(joined[root_node].total_period, 599 * 600 / 2);
  joined.for_each_node([&](NodeId id, const StackTree::Node& node) {
    const auto& other = expected.tree[id];
    EXPECT_EQ(std::tie(node.frame, node.parent, node.end, node.depth, node.self),
              std::tie(other.frame, other.parent, other.end, other.depth, other.self));
  });
  for (const auto& [part, in_part, in_whole] : ends)
    EXPECT_EQ(parts[part].ids[raw(in_part)], expected.ids[raw(in_whole)]);
}

TEST(Rows, AgreeWithCountingStackByStack) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const auto stacks = random_stacks(seed, 100);
    PeriodsByName self;
    PeriodsByName children;
    for (const auto& stack : stacks) {
      std::set<std::string> names;
      std::string host;
      for (const auto name : split(stack.frames, ";")) {
        names.emplace(name.substr(name.starts_with('~')));
        if (!name.starts_with('~')) host = name;
      }
      self[host] += stack.period;
      for (const auto& name : names) children[name] += stack.period;
    }
    const auto profile = made_up_profile(stacks);
    EXPECT_EQ(periods_by_symbol(profile, false), self) << "seed " << seed;
    EXPECT_EQ(periods_by_symbol(profile, true), children) << "seed " << seed;
  }
}

TEST(Rows, KeepEventsApart) {
  const auto profile = made_up_profile({{"f", 5}, {.frames = "f", .period = 70, .event = 1}});
  const Rows rows{profile, {parse_sort_keys("symbol")}};

  ASSERT_EQ(rows.of_event(0).size(), 1);
  ASSERT_EQ(rows.of_event(1).size(), 1);
  EXPECT_EQ(rows.of_event(0)[0].self.period, 5);
  EXPECT_EQ(rows.of_event(1)[0].self.period, 70);
}

TEST(CallTrees, GoEitherWayByEitherWeight) {
  const auto profile = made_up_profile({{"main;a;work;~step", 6}, {"main;b;work", 3}, {"main;b;work;copy", 1}});

  EXPECT_EQ(tree_of(profile, "work", CallOrder::caller, true), "0 work 10, 1 step 6, 1 copy 1");
  EXPECT_EQ(tree_of(profile, "work", CallOrder::callee, true), "0 work 10, 1 a 6, 2 main 6, 1 b 4, 2 main 4");
  EXPECT_EQ(tree_of(profile, "work", CallOrder::callee, false),
            "0 step 6, 1 work 6, 2 a 6, 3 main 6, 0 work 3, 1 b 3, 2 main 3");
  EXPECT_EQ(tree_of(profile, "work", CallOrder::caller, false), "0 main 9, 1 a 6, 2 work 6, 3 step 6, 1 b 3, 2 work 3");
}

TEST(CallTrees, JoinLightPathsBeforeApplyingTheThreshold) {
  const auto profile = made_up_profile({{"a;work;copy", 3}, {"b;work;copy", 3}, {"b;work;log", 4}});

  EXPECT_EQ(tree_of(profile, "work", CallOrder::caller, true, 0.5), "0 work 10, 1 copy 6");
}

TEST(CallTrees, SurviveVeryDeepRecursion) {
  std::string frames = "main";
  for (int depth = 0; depth < 50'000; ++depth) frames += ";f";
  const auto profile = made_up_profile({{frames, 9}});
  const Rows rows{profile, {parse_sort_keys("symbol"), false, TreeOptions{}}};

  EXPECT_EQ(rows.of_event(0)[0].children_period, 9);
  EXPECT_EQ(rows.of_event(0)[0].calls.size(), 50'001);
}

TEST(SamplingError, IsWilsonsIntervalAndNoneForAFullCount) {
  EXPECT_NEAR(sampling_error(0.5, 100), 0.0962, 0.0001);
  EXPECT_GT(sampling_error(1, 3), 0.25) << "three samples of three are no certainty";
  EXPECT_EQ(sampling_error(0.5, INFINITY), 0);
}

TEST(TimelineBuilder, KeepsEveryWeightInFewBucketsWhateverTheOrder) {
  std::mt19937_64 random{3};
  TimelineBuilder timeline;
  for (int sample = 0; sample < 20'000; ++sample) {
    timeline.add(Tid{1}, Timestamp{5'000'000'000 + random() % (1 + 1'000ULL * static_cast<unsigned>(sample))},
                 NodeId{1}, {1, 3});
  }
  std::size_t buckets = 0;
  Weight sum;
  timeline.for_each_bucket([&](Tid, Timestamp, const auto& cells) {
    ++buckets;
    for (const auto& cell : cells) sum += cell.weight;
  });
  EXPECT_EQ(sum, (Weight{20'000, 60'000}));
  EXPECT_LE(buckets, TimelineBuilder::most_buckets);
  EXPECT_GE(buckets, TimelineBuilder::most_buckets / 3);
}

TEST(Simplify, ShrinksTheTreeButKeepsSelfValuesAndSaysSo) {
  auto profile = made_up_profile(random_stacks(5, 8000));
  const auto self = periods_by_symbol(profile, false);
  const auto nodes = profile.groups[0].stacks.size();

  simplify(profile, {.nodes = nodes / 2, .cells = 100'000});

  EXPECT_LE(profile.groups[0].stacks.size(), nodes / 2);
  EXPECT_EQ(periods_by_symbol(profile, false), self);
  EXPECT_TRUE(profile.ledger.has("shortened-stacks"));
  Weight in_cells;
  for (const auto& slice : profile.groups[0].slices) {
    for (const auto& cell : slice.cells) in_cells += cell.weight;
  }
  EXPECT_EQ(in_cells, profile.events[0].selected);
}

TEST(Simplify, JoinsOnlyTheLightestAddressesAndLeavesWhatFits) {
  auto profile = made_up_profile({{"0x1", 50}, {"0x2", 2}, {"0x3", 1}, {"f", 1}});
  simplify(profile, {100, 100, 3});
  EXPECT_TRUE(profile.ledger.empty());

  simplify(profile, {100, 100, 1});
  EXPECT_EQ(periods_by_symbol(profile, false), (PeriodsByName{{"0x1", 50}, {"app+[rare offsets]", 3}, {"f", 1}}));
  EXPECT_TRUE(profile.ledger.has("joined-addresses"));
}

}  // namespace
}  // namespace hodo::profile
