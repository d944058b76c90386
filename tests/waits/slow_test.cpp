#include <algorithm>
#include <map>

#include "base/text/text.hpp"
#include "waits/fixture.hpp"

namespace hodo::test {
namespace {

class Slow : public AsRootAndUser {
 protected:
  /// What the server says that each fault cost, in nanoseconds.
  [[nodiscard]] std::map<std::string, double> record(const std::string& flags, const std::string& faults = "") const {
    const std::string printed =
        as_them(fmt::format("hodo record {} --probe handle_request -- stalling_server {}", flags, faults)).out;
    std::map<std::string, double> planted;
    for (const auto line : split(printed, "\n"))
      planted[std::string{split(line, " ").at(0)}] = parse_double(split(line, " ").at(1)).value() * 1e6;
    return planted;
  }
  /// Only root learns where a thread lost its CPU, and a user's recorder misses a wait that passes while it is busy.
  [[nodiscard]] static double unplaced_in(const JsonValue& slow) {
    return is_root() ? 0
                     : sum_of(slow["causes"], "excess_ns", "symbol", "[runnable]") +
                           sum_of(slow["causes"], "excess_ns", "symbol", "[waiting: no stack]");
  }
};
HODO_AS_ROOT_AND_USER(Slow);

const std::map<std::string, std::string> functions{
    {"sleep", "retry_backend"}, {"compute", "rebuild_index"}, {"convoy", "look_up_session"}, {"starve", "poll_queue"}};

TEST_P(Slow, NamesEachPlantedFaultWithItsTime) {
  auto planted = record("--off-cpu");
  const JsonValue slow = view("slow --slower-than 1ms");
  const JsonValue waits = view("waits");
  EXPECT_EQ(slow["call_count"].to_uint(), 3000U);
  EXPECT_GT(sum_of(slow["causes"], "excess_ns", "kind", "runnable"), 0.9 * planted.at("starve"));
  if (!is_root()) planted.erase("starve");
  const double unplaced = unplaced_in(slow);
  for (const auto& [fault, time] : planted) {
    EXPECT_NEAR(sum_of(slow["causes"], "excess_ns", "symbol", functions.at(fault)), time, time / 10 + unplaced)
        << fault;
    if (fault == "compute") continue;
    EXPECT_NEAR(sum_of(waits["rows"], "total_ns", "symbol", functions.at(fault)), time, time / 10 + unplaced) << fault;
  }
  const auto first_of = [&](const char* symbol) -> const JsonValue& {
    const auto& causes = slow["causes"].items();
    const auto found =
        std::ranges::find_if(causes, [&](const JsonValue& cause) { return cause["symbol"].text() == symbol; });
    return slow["causes"][static_cast<std::size_t>(found - causes.begin())];
  };
  EXPECT_EQ(first_of("retry_backend")["cause"].text(), "sleep");
  EXPECT_EQ(first_of("look_up_session")["cause"].text(), "lock");
  EXPECT_EQ(first_of("look_up_session")["wakers"][0]["symbol"].text(), "compact_sessions");
  EXPECT_LT(std::abs(number_of(slow["unexplained_ns"])), number_of(slow["excess_ns"]) / 10);

  double covered = 0;
  for (const JsonValue& stretch : slow["timeline"].items()) covered += number_of(stretch["duration_ns"]);
  EXPECT_EQ(covered, number_of(slow["calls"][0]["duration_ns"]));
}

TEST_P(Slow, NamesNoneWhenNoneIsPlanted) {
  EXPECT_TRUE(record("--off-cpu", "none").empty());
  const std::string said = sh("hodo slow; hodo waits").out;
  for (const auto& [fault, function] : functions) EXPECT_FALSE(contains(said, function));
  EXPECT_FALSE(contains(said, "blocked (sleep)"));
}

TEST_P(Slow, KeepsOnlyTheSlowCallsAndASample) {
  const auto planted = record("--keep-slow handle_request --slower-than 5ms", "sleep convoy");
  const JsonValue slow = view("slow");
  EXPECT_EQ(slow["call_count"].to_uint(), 3000U);
  EXPECT_TRUE(contains(codes_of(slow), "slow-calls-only"));
  for (const auto& [fault, time] : planted)
    EXPECT_NEAR(sum_of(slow["causes"], "excess_ns", "symbol", functions.at(fault)), time, time / 10 + unplaced_in(slow))
        << fault;
  EXPECT_TRUE(contains(sh("hodo slow").out, "compact_sessions")) << "the lock's holder";

  EXPECT_TRUE(contains(attempt("hodo record --probe sleeps --keep-slow slepes -- probed_calls sleeps").err, "slepes"));
  as_them(
      "for n in 20000 200000; do hodo record -o $n.data --keep-slow is_tiny --probe is_tiny -- probed_calls is_tiny "
      "$n; done");
  EXPECT_LT(number("stat -c %s 200000.data"), 6 * number("stat -c %s 20000.data"));
}

TEST_P(Slow, ScalesUpTheSampleOfManySlowCalls) {
  as_them("hodo record --keep-slow varies --slower-than 400us --probe varies -- probed_calls varies 3000");
  const JsonValue slow = view("slow --rows 0");
  EXPECT_TRUE(contains(codes_of(slow), "slow-estimated"));
  EXPECT_LT(slow["calls"].items().size(), 700U);
  // A busy machine makes more calls slow, and each of them slower.
  EXPECT_GT(number_of(slow["slow_count"]), 740);
  EXPECT_GT(number_of(slow["excess_ns"]), 0.95 * (750 * 0.5e6 + 10 * 20e6));
  if (is_root()) {
    const auto& causes = slow["causes"].items();
    const auto naps = std::ranges::find_if(causes, [](const JsonValue& cause) {
      return cause["symbol"].text() == "naps_often" && cause["kind"].text() == "blocked";
    });
    ASSERT_NE(naps, causes.end());
    EXPECT_NEAR(number_of((*naps)["calls"]), 750, 75);
  }
  double rows_ns = number_of(slow["unexplained_ns"]) - number_of(slow["saved_ns"]);
  for (const JsonValue& cause : slow["causes"].items()) rows_ns += number_of(cause["excess_ns"]);
  EXPECT_EQ(rows_ns, number_of(slow["excess_ns"]));
  const auto calls_in = [&](const char* time) {
    return number_of(view(fmt::format("slow --time {}", time))["call_count"]);
  };
  EXPECT_NEAR(calls_in("0%-50%") + calls_in("50%-100%"), 3000, 60);

  EXPECT_TRUE(contains(as_them("hodo record --keep-slow varies -- probed_calls varies 10 2>&1").out, "--probe"));
}

using SlowMarkers = InFolder;

TEST_F(SlowMarkers, AreExplainedAsProbesAre) {
  sh("hodo record --off-cpu -- marked_stalls");
  const JsonValue slow = sh("hodo slow --format json").json();
  EXPECT_EQ(slow["region"].text(), "request");
  EXPECT_EQ(slow["call_count"].to_uint(), 500U);
  EXPECT_NEAR(sum_of(slow["causes"], "excess_ns", "symbol", "stall"), 90e6, 31e6);
  EXPECT_EQ(sh("hodo slow inner --format json").json()["call_count"].to_uint(), 500U);
  EXPECT_TRUE(contains(attempt("hodo slow absent").err, "request"));
  EXPECT_TRUE(contains(attempt("hodo record -- true; hodo slow").err, "--probe"));
}

}  // namespace
}  // namespace hodo::test
