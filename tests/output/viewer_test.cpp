#include <memory>

#include "output/browser.hpp"
#include "output/export/flame_graph.hpp"
#include "output/html/html.hpp"
#include "support/made_up_profile.hpp"

namespace hodo::output {
namespace {

using test::contains;

constexpr std::string_view hostile_name = "</script><img src=x>";

/// Thread 0 parses in the first half and thread 1 sorts in the second; a second event is only in `fault`.
profile::Profile two_phase_profile() {
  return test::made_up_profile({{.frames = "main;parse;~scan", .period = 600, .samples = 6},
                                {.frames = "main;parse;copy", .period = 100, .bucket = 1},
                                {.frames = "main;sort;sort;copy", .period = 50, .thread = 1, .bucket = 2},
                                {.frames = "main;sort", .period = 250, .samples = 2, .thread = 1, .bucket = 3},
                                {.frames = "main;fault", .period = 5'000'000'000'000, .event = 1}});
}

/// One browser serves all of these, because starting it takes longer than they do.
class Viewer : public ::testing::Test {
 protected:
  static void TearDownTestSuite() { browser.reset(); }
  void SetUp() override {
    HODO_NEED_PROGRAM("chromium");
    if (!browser) browser = std::make_unique<test::Browser>();
  }
  void TearDown() override {
    if (!browser) return;
    EXPECT_EQ(browser->evaluate("document.querySelectorAll('img').length"), "0");
    EXPECT_EQ(browser->incidents(), "");
  }

  static void show(const profile::Profile& profile) {
    Output page;
    write_profile_html(page, profile, 0);
    browser->open("profile.html", page.view());
  }
  static std::string functions() { return browser->text("#functions td.name"); }
  static std::string focus(const std::string& selector) {
    return browser->evaluate("document.querySelector('" + selector + "').focus()");
  }

  static inline std::unique_ptr<test::Browser> browser;
};

TEST_F(Viewer, ShowsTheReportsValuesAndSortsThem) {
  show(two_phase_profile());
  EXPECT_EQ(browser->text("#selection"), "10 samples, 1,000 events");
  EXPECT_EQ(functions(), "parse|sort|copy|main|scan (inlined)");
  EXPECT_EQ(browser->text("#functions td:nth-child(1)"), "60.00%|25.00%|15.00%|0.00%|0.00%");
  EXPECT_EQ(browser->text("#functions td:nth-child(3)"), "70.00%|30.00%|15.00%|100.00%|60.00%");

  focus("#functions th:nth-child(3) button");
  browser->press("Enter");
  EXPECT_EQ(functions(), "main|parse|scan (inlined)|sort|copy");
}

TEST_F(Viewer, WalksToCallersAndCalleesByKeyboard) {
  show(two_phase_profile());
  EXPECT_EQ(browser->text("#callees td"), "60.00%|scan (inlined)|10.00%|copy");

  focus("#functions tbody tr");
  browser->press("ArrowDown");
  browser->press("ArrowDown");
  EXPECT_EQ(browser->text("#chosen, #callers td"), "copy|10.00%|parse|5.00%|sort");
  focus("#callers tbody tr");
  browser->press("Enter");
  EXPECT_EQ(browser->text("#chosen"), "parse");
}

TEST_F(Viewer, ZoomsInvertsAndSearchesTheFlameGraph) {
  show(two_phase_profile());
  browser->click("#flame", 1100, 42);
  EXPECT_EQ(browser->text("#frame-details b, #frame-details code"), "30.00%|sort");
  browser->click("#flame", 1100, 42);
  browser->click("#flame", 100, 59);
  EXPECT_EQ(browser->text("#frame-details b, #frame-details code"), "5.00%|sort")
      << "zoomed, the left is no longer parse's";

  browser->press("Escape");
  browser->press("i");
  for (const auto* key : {"ArrowDown", "ArrowRight", "ArrowRight", "ArrowDown"}) browser->press(key);
  EXPECT_EQ(browser->text("#frame-details b, #frame-details code"), "10.00%|parse") << "copy's main caller";

  browser->press("/");
  browser->type("SORT");
  EXPECT_EQ(browser->text("#matched"), "30.00% match");
  EXPECT_EQ(functions(), "sort");
  browser->press("Escape");
  EXPECT_EQ(browser->text("#function-count"), "5");
}

TEST_F(Viewer, KeepsTheViewInItsAddress) {
  show(two_phase_profile());
  const auto state = [] {
    return browser->text("#selection, #frame-details code, #matched") +
           browser->evaluate("[document.documentElement.dataset.theme, document.querySelector('#event').value]");
  };
  browser->press("t");
  browser->drag("#timeline", 850, 25, 300);
  const std::string before_zoom = state();
  browser->click("#flame", 600, 42);
  const std::string before_search = state();
  browser->press("/");
  for (const auto* letters : {"co", "py"}) browser->type(letters);
  const std::string last = state();
  EXPECT_TRUE(contains(last, "2 ms to 4 ms"));
  EXPECT_TRUE(contains(last, "% match|sort"));

  browser->reload();
  EXPECT_EQ(state(), last);
  browser->back();
  EXPECT_EQ(state(), before_search);
  browser->back();
  EXPECT_EQ(state(), before_zoom);
}

TEST_F(Viewer, SearchReachesSliversAndPassesOverHiddenArguments) {
  show(test::made_up_profile(
      {{"main;work<needle, std::allocator<needle> >(int)", 1'000'000}, {"main;a;needle", 2}, {"main;b;needle", 1}}));
  browser->press("/");
  browser->type("needle");
  EXPECT_EQ(functions(), "needle");
  for (const auto* period : {"2 ·", "1 ·", "2 ·"}) {
    browser->press("Enter");
    EXPECT_TRUE(contains(browser->text("#frame-details"), period));
    EXPECT_EQ(browser->text("#frame-details code"), "needle");
  }
}

TEST_F(Viewer, MarksTheChosenRowInTheGraph) {
  show(two_phase_profile());
  const auto* picture = "document.querySelector('#flame canvas').toDataURL()";
  const auto before = browser->evaluate(picture);
  focus("#functions tbody tr");
  browser->press("ArrowDown");
  EXPECT_NE(browser->evaluate(picture), before);
  browser->press("Enter");
  EXPECT_EQ(browser->text("#frame-details code"), "sort");
}

TEST_F(Viewer, ADeepZoomShowsFewCallersAndOutlivesInverting) {
  std::string deep = "main";
  for (int level = 0; level < 60; ++level) deep += ";f" + std::to_string(level);
  show(test::made_up_profile({{deep + ";deepest;leaf", 100}, {"main;other", 900}}));
  browser->press("/");
  browser->type("deepest");
  browser->press("Enter");
  browser->press("Escape");
  browser->press("i");
  browser->click("#flame", 100, 25);
  EXPECT_EQ(browser->text("#frame-details b, #frame-details code"), "10.00%|leaf");
  browser->press("i");
  browser->click("#flame", 100, 42);
  EXPECT_EQ(browser->text("#frame-details code"), "deepest") << "the last caller is in the third row";

  browser->click("#reset-zoom");
  EXPECT_EQ(browser->evaluate("document.activeElement.id"), "flame");
}

TEST_F(Viewer, FitsSmallScreensAndTellsNamesakesApart) {
  std::vector<test::MadeUpStack> stacks;
  for (std::uint64_t index = 0; index < 90; ++index)
    stacks.push_back({"main;storage::engine::compaction::merge_sorted_runs_" + std::to_string(index), 100 + index});
  for (const auto* type : {"int", "long"})
    stacks.push_back({std::string{"main;visit(std::vector<"} + type + "> const&)", 1000});
  browser->resize(960, 800);
  show(test::made_up_profile(stacks));
  EXPECT_EQ(
      browser->evaluate(
          "[...document.querySelectorAll('#functions td.name')].filter(e => e.scrollWidth > e.clientWidth).length"),
      "0");
  EXPECT_EQ(
      browser->evaluate("new Set([...document.querySelectorAll('#functions td.name')].map(e => e.textContent)).size"),
      "93");

  browser->resize(1280, 800);
  EXPECT_EQ(
      browser->evaluate("document.querySelector('#functions tr:nth-child(5)').getBoundingClientRect().bottom < 800"),
      "true");
  browser->evaluate("document.querySelector('#functions').scrollTop = 500");
  browser->evaluate("document.querySelector('#functions th:nth-child(3) button').click()");
  EXPECT_EQ(browser->evaluate("document.querySelector('#functions').scrollTop"), "0");
  browser->resize(0, 0);
}

TEST_F(Viewer, AThreadWithNoSamplesOfTheNextEventIsLetGo) {
  show(two_phase_profile());
  focus("#timeline");
  browser->press("ArrowDown");
  browser->press(" ");
  EXPECT_EQ(functions(), "sort|copy|main");
  focus("#event");
  browser->press("ArrowDown");
  EXPECT_EQ(functions(), "fault|main");
}

TEST_F(Viewer, FiltersByTimeAndThread) {
  show(two_phase_profile());
  browser->drag("#timeline", 850, 25, 300);
  EXPECT_EQ(browser->text("#selection"), "2 ms to 4 ms · 3 samples, 300 events · 30.00% of the recording");
  EXPECT_EQ(functions(), "sort|copy|main");

  browser->press("Escape");
  browser->press("ArrowLeft");
  browser->press("ArrowLeft");
  browser->press("ArrowLeft", /*shift=*/true);
  EXPECT_TRUE(contains(browser->text("#selection"), "0 to 2 ms · 7 samples"));

  browser->press("Escape");
  browser->press("ArrowDown");
  browser->press(" ");
  EXPECT_TRUE(contains(browser->text("#selection"), "1 thread · 3 samples"));
}

TEST_F(Viewer, SwitchesEventAndTheme) {
  show(two_phase_profile());
  const auto* background = "getComputedStyle(document.body).backgroundColor";
  const auto before = browser->evaluate(background);
  browser->press("t");
  EXPECT_NE(browser->evaluate(background), before);

  browser->press("Tab");
  browser->press("ArrowDown");
  EXPECT_EQ(browser->text("#selection"), "1 sample, 5,000,000,000,000 events");
  EXPECT_EQ(functions(), "fault|main");
}

TEST_F(Viewer, KeepsHostileNamesAsTextAndLeadsWithTheLedger) {
  const std::string name{hostile_name};
  auto profile = test::made_up_profile({{"<!--<script>{{script}}\xff;" + name}});
  profile.source = profile.filter = name;
  profile.command_line = {name};
  profile.threads[0].comm = profile.catalog.texts.intern(name);
  profile.ledger.add({"lost-samples", Finding::quoted, "use a larger buffer", {.detail = name}});
  show(profile);

  EXPECT_EQ(browser->evaluate("document.querySelector('#functions td.name').title"), name);
  EXPECT_TRUE(contains(browser->text("#verdict summary"), "lost-samples"));
  EXPECT_EQ(browser->text("#verdict li"), name + " → use a larger buffer");
}

TEST_F(Viewer, ShowsRegionsDistributionsAndIntervalsOfSavedCounts) {
  results::Count faults{.event = "page-faults"};
  faults.set(results::Amount::of(1000, 400, 100));
  results::StatResult result{.values = {{faults, {.event = "cycles", .status = results::Status::unsupported}}}};
  result.intervals = {{1'000'000'000, 1'000'000'000, result.values}, {1'500'000'000, 500'000'000, result.values}};
  results::Region region{.name = std::string{hostile_name}, .thread = 7, .calls = 12, .values = {{faults}}};
  region.distributions.push_back(
      {.event = "time", .unit = "ns", .max = 4000, .buckets = {{100, 100, 11}, {4000, 4000, 1}}});
  region.distributions.push_back({.event = "page-faults", .buckets = {{0, 0, 12}}});
  result.regions = {region};
  Output page;
  write_counts_html(page, result, "result.json");
  browser->open("counts.html", page.view());

  EXPECT_EQ(browser->text("section:nth-child(1) td"),
            "page-faults|4,000|estimated from 25.0% of the time|cycles|–|unsupported");
  EXPECT_TRUE(contains(browser->text("section:nth-child(2) td"), region.name + "|7|12|"));
  focus("figure svg");
  browser->press("ArrowRight");
  browser->press("ArrowRight");
  EXPECT_TRUE(contains(browser->text("figure output"), "8,000 at 1.5 s"));
  EXPECT_EQ(browser->evaluate("[...document.querySelectorAll('.bin')].filter(b => b.getBBox().height > 0).length"),
            "2");
}

TEST_F(Viewer, SumsARegionOverItsThreadsAndShowsNoRawNanoseconds) {
  results::Count clock{.event = "task-clock", .unit = "ns"};
  clock.set(results::Amount::of(1'500'000, 1, 1));
  results::StatResult result{.values = {{clock}}};
  result.regions = {{.name = "parse", .thread = 7, .calls = 12}, {.name = "parse", .thread = 8, .calls = 30}};
  Output page;
  write_counts_html(page, result, "result.json");
  browser->open("sums.html", page.view());

  EXPECT_EQ(browser->text("section:nth-child(1) td"), "task-clock [ms]|1.5|counted");
  EXPECT_TRUE(contains(browser->text("section:nth-child(2) td"), "parse|all threads|42|"));
}

TEST_F(Viewer, SvgWeighsByPeriodAndZooms) {
  Output image;
  write_flame_graph(image,
                    test::made_up_profile({{"main;" + std::string{hostile_name}, 900, 1}, {"main;often", 900, 9}}), 0);
  browser->open("flames.svg", image.view());
  const auto* widths =
      "[...document.querySelectorAll('#boxes rect')].map(r => Math.round(r.getBoundingClientRect().width))";

  EXPECT_EQ(browser->evaluate(widths), "1180,1180,590,590");
  EXPECT_TRUE(contains(browser->text("#boxes title"), std::string{hostile_name} + " (900 events, 50.00%)"));
  browser->click("[data-label=often] rect");
  EXPECT_EQ(browser->evaluate(widths), "1180,1180,0,1180");
}

TEST_F(Viewer, SvgSearchCountsBoxesThatAreTooNarrowToDraw) {
  std::vector<test::MadeUpStack> stacks{{"main;work", 900'000}};
  for (int caller = 0; caller < 1000; ++caller)
    stacks.push_back({"main;f" + std::to_string(caller) + ";malloc;malloc", 100});
  Output image;
  write_flame_graph(image, test::made_up_profile(stacks), 0);
  browser->open("narrow.svg", image.view());
  browser->evaluate("window.prompt = () => 'MALLOC'");
  browser->press("/");
  EXPECT_EQ(browser->text("#search"), "10.00% match. Search (/)");
  browser->press("Escape");
  EXPECT_EQ(browser->text("#search"), "Search (/)");
}

TEST_F(Viewer, SvgOfManyDeepStacksIsSmallAndOpensOnItsRoot) {
  std::vector<test::MadeUpStack> stacks;
  std::string tower;
  for (int level = 0; level < 60; ++level) tower += ";level" + std::string(200, 'x');
  for (std::uint64_t caller = 0; caller < 1000; ++caller)
    stacks.push_back({"main;f" + std::to_string(caller) + tower, 1 + caller});
  Output image;
  write_flame_graph(image, test::made_up_profile(stacks), 0);
  EXPECT_LT(image.size(), 4'000'000U);
  browser->open("deep.svg", image.view());
  EXPECT_LT(std::stod(browser->evaluate("document.querySelector('[data-label=main]').getBoundingClientRect().top")),
            200);
}

TEST_F(Viewer, InvertedGraphAndFilteredPageHaveTheReportsShares) {
  auto profile = two_phase_profile();
  profile.filter = "--comms worker";
  profile.events[0].unfiltered.period *= 2;
  show(profile);
  EXPECT_TRUE(contains(browser->text("#selection"), "Only --comms worker"));
  EXPECT_TRUE(contains(browser->text("#functions td:nth-child(1)"), "30.00%|12.50%|"));

  browser->press("i");
  browser->click("#flame", 100, 25);
  EXPECT_EQ(browser->text("#frame-details b, #frame-details code"), "30.00%|parse") << "not the inlined scan";
}

TEST_F(Viewer, TheMenuNamesTheShownEventAfterBack) {
  show(two_phase_profile());
  focus("#event");
  browser->press("ArrowDown");
  browser->go_away_and_back();
  const bool names_first = browser->evaluate("document.querySelector('#event').selectedIndex") == "0";
  EXPECT_EQ(functions().starts_with("parse"), names_first);
}

TEST(Page, StaysUnderItsBoundWithLongNames) {
  std::vector<test::MadeUpStack> stacks;
  for (std::uint64_t function = 0; function < 3000; ++function)
    stacks.push_back({"main;f" + std::to_string(function) + '<' + std::string(2000, 'T') + ">(int)", 3000 - function});
  auto profile = test::made_up_profile(stacks);
  const std::string heaviest = stacks[0].frames.substr(5);
  simplify(profile, page_budget);
  Output page;
  write_profile_html(page, profile, 0);
  EXPECT_LT(page.size(), 5'000'000U);
  EXPECT_TRUE(contains(page.view(), heaviest));
  EXPECT_TRUE(profile.ledger.has("shortened-names"));
  EXPECT_EQ(profile.self_weights(0).size(), 3000U);
}

TEST(ViewerScripts, PassTheTypeChecker) {
  HODO_NEED_PROGRAM("tsc");
  const auto checked = test::run({"tsc", "--project", test::source_path("src/output/html/viewer")});
  EXPECT_EQ(checked.status, 0) << checked.out;
}

}  // namespace
}  // namespace hodo::output
