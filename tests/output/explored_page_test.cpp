// Pages of real recordings, in Chromium and Firefox.
#include <memory>

#include "explore/explored.hpp"
#include "output/browser.hpp"

namespace hodo::test {
namespace {

class RealPage : public Explored {
 protected:
  static void TearDownTestSuite() { tab.reset(); }
  void SetUp() override {
    Explored::SetUp();
    HODO_NEED_PROGRAM("chromium");
    if (!tab) tab = std::make_unique<Browser>();
  }
  void TearDown() override {
    if (tab) {
      EXPECT_EQ(tab->incidents(), "");
    }
  }
  void show(const std::string& flags) const { tab->open("page.html", sh("hodo export --to html " + flags).out); }

  static inline std::unique_ptr<Browser> tab;
};

TEST_F(RealPage, LeadsFromASlowCallToItsCause) {
  show("");
  EXPECT_TRUE(contains(tab->text("#contents"), "Threads also waited"));
  EXPECT_EQ(tab->text("#tables h2"), "Why calls were slow|Slowest calls|Waits|Longest waits|Threads");
  EXPECT_EQ(tab->evaluate("document.querySelector('#states').hidden"), "false");
  EXPECT_TRUE(
      contains(tab->text("#tables section:nth-child(1) td"), "blocked (lock)|look_up_session|compact_sessions"));
  EXPECT_EQ(tab->evaluate("document.querySelectorAll('#tables section:nth-child(5) tbody tr').length"),
            std::to_string(view("report")["threads"].items().size()));

  tab->evaluate(
      "[...document.querySelectorAll('#tables section:nth-child(2) tr')].find(r => "
      "/retry_backend/.test(r.textContent)).click()");
  EXPECT_TRUE(contains(tab->text("#selection"), "1 thread"));
  EXPECT_TRUE(contains(tab->text("#functions td.name"), "retry_backend"));
  EXPECT_FALSE(contains(tab->text("#functions td.name"), "compact_sessions"));
}

TEST_F(RealPage, HasSourceOnlyWhenAsked) {
  const std::string line = "turn < 500";
  EXPECT_EQ(attempt("hodo export --to html | grep -c 'int turn'").out, "0\n");
  show("--with-source");
  EXPECT_EQ(tab->text("#chosen"), "render_reply");
  EXPECT_TRUE(contains(tab->text("#source td"), line));
  EXPECT_NEAR(std::stod(tab->evaluate("[...document.querySelectorAll('#source td:first-child')].reduce((sum, cell) => "
                                      "sum + (parseFloat(cell.textContent) || 0), 0)")),
              100, 0.1);
}

TEST_F(RealPage, ComparesTwoRecordings) {
  sh("hodo record --off-cpu -o before.data -- stalling_server sleep");
  show("--compare before.data");
  EXPECT_TRUE(contains(tab->text("#tables section:nth-child(1) td"), "grew|rebuild_index"));
  EXPECT_EQ(tab->evaluate("document.querySelector('#changes').ariaPressed"), "true");
}

TEST_F(RealPage, OfRegionsPlotsTheWorstFirstAndLeadsToEachPlot) {
  (void)attempt("hodo stat --regions -I 100 -o counts.json -- sh -c 'packet_pipeline 0.3; exit 7'");
  show("-i counts.json");
  EXPECT_TRUE(contains(tab->text("#verdict summary"), "The command failed, with status 7"));
  EXPECT_TRUE(contains(tab->text("figcaption"), "task-clock [ms/s]"));
  tab->evaluate(
      "[...document.querySelectorAll('.linked tbody tr')].findLast(r => /encrypt.*time/.test(r.textContent)).click()");
  EXPECT_TRUE(contains(tab->evaluate("document.activeElement.ariaLabel"), "encrypt"));
  EXPECT_EQ(tab->evaluate(R"([...document.querySelectorAll('svg:has(.bin)')].filter(plot => {
    const labels = [...plot.querySelectorAll('text[text-anchor=middle]')].map(label => label.getBoundingClientRect());
    return !plot.querySelector('.tail') || labels.some((box, i) => i && box.left < labels[i - 1].right);
  }).length)"),
            "0")
      << "plots with no p99, or with labels that overlap";
}

TEST_F(RealPage, TheMainPathWorksInFirefox) {
  HODO_NEED_PROGRAM("firefox-esr");
  folder_.write("profile/user.js", R"(user_pref("browser.dom.window.dump.enabled", true);
    user_pref("network.dns.disabled", true); user_pref("network.captive-portal-service.enabled", false);
    user_pref("network.connectivity-service.enabled", false);)");
  folder_.write("steps", R"(<script>{
    const one = (selector) => document.querySelector(selector);
    const say = (selector) => dump(`said ${one(selector).textContent}\n`);
    say("#functions td.name");
    one("#search").value = "rebuild";
    one("#search").dispatchEvent(new Event("input"));
    one("#search").dispatchEvent(new KeyboardEvent("keydown", {key: "Enter"}));
    say("#frame-details code");
    say("#callees td.name");
    one("#invert").click();
    const canvas = one("#flame canvas");
    dump(`said ${canvas.getContext("2d").getImageData(50, 5, 1, 1).data[3] > 0} ${/inverted=1/.test(location.hash)}\n`);
  }</script>)");
  EXPECT_EQ(
      sh("hodo export --to html | cat - steps >page.html; HOME=$PWD timeout 100 firefox-esr --headless --no-remote "
         "--profile profile --screenshot $PWD/page.png file://$PWD/page.html 2>&1 | sed -n 's/(anonymous "
         "namespace):://; s/^said //p'")
          .out,
      "render_reply\nrebuild_index\nspin (inlined)\ntrue true\n");
}

}  // namespace
}  // namespace hodo::test
