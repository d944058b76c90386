// `report --tui` and `top`, in a real terminal.
#include <algorithm>

#include "explore/explored.hpp"

namespace hodo::test {
namespace {

class Terminal : public Explored {
 protected:
  void SetUp() override {
    Explored::SetUp();
    HODO_NEED_PROGRAM("tmux");
  }
  void TearDown() override { (void)attempt("tmux -S socket kill-server"); }

  /// Afterwards the shell says how the command ended, and whether the terminal's modes are as before.
  void start(const std::string& command) const {
    folder_.write("session", fmt::format(R"sh(before=$(stty -g); trap : INT; echo earlier text; {}; status=$?
      [[ $(stty -g) == "$before" ]] && echo "ended with $status, restored"; sleep 60)sh",
                                         command));
    sh("LC_ALL=C.UTF-8 tmux -f /dev/null -S socket new-session -d -x 120 -y 30 bash session");
  }
  /// Presses the keys, and gives the screen once it has that text.
  std::string press(const std::string& keys, const std::string& awaited) const {  // NOLINT(modernize-use-nodiscard)
    return sh(fmt::format(R"(for key in {}; do tmux -S socket send-keys "$key"; done
      for _ in $(seq 600); do tmux -S socket capture-pane -p >screen; grep -qE -- '{}' screen && break; sleep 0.02; done
      cat screen; grep -qE -- '{}' screen)",
                          keys, awaited, awaited))
        .out;
  }
};

TEST_F(Terminal, WalksFromAFunctionToItsCallersCalleesAndSource) {
  start("hodo report --tui");
  const std::string first = press("", "render_reply");
  EXPECT_LT(first.find("render_reply"), first.find("rebuild_index"));
  EXPECT_TRUE(contains(press("Enter", "Callers of render_reply"), "handle_request"));
  EXPECT_TRUE(contains(press("q '>'", "Calls from render_reply"), "spin (inlined)"));
  press("q a", "stalling_server.cpp:[0-9]+ .*for ");
  EXPECT_FALSE(contains(press("q / r e b u Enter", "Only search rebu"), "render_reply"));
  press("Left", "render_reply");
  const std::string by_children = press("c", " _start$");
  EXPECT_LT(by_children.find("handle_request"), by_children.find("render_reply"));
}

TEST_F(Terminal, ZoomsAndChangesEvent) {
  start("hodo report --tui");
  press("", "run_batch_job");
  EXPECT_FALSE(contains(press("t", "Only thread"), "run_batch_job"));
  press("t", "run_batch_job");
  EXPECT_FALSE(contains(press("d", "Only .*stalling_server"), "vdso"));
  press("d e", "^off-cpu");
}

TEST_F(Terminal, SurvivesResizesAndGivesTheTerminalBack) {
  for (const auto& [key, status] : {std::pair{"q", "0"}, {"C-c", "[0-9]+"}}) {
    start("hodo report --tui");
    press("", "render_reply");
    sh("for size in '1 -y 1' '20 -y 3' '200 -y 60'; do tmux -S socket resize-window -x $size; tmux -S socket send-keys "
       "Down Up; done");
    EXPECT_GT(std::ranges::count(press("Home", "q quit"), '%'), 40);
    EXPECT_TRUE(contains(press(key, fmt::format("ended with {}, restored", status)), "earlier text"));
    sh("tmux -S socket kill-server; rm socket");
  }
}

TEST_F(Terminal, TopIsTheSameBrowser) {
  start("hodo top -g -F 100 -d 200ms -- packet_pipeline 30");
  press("", "% .*packet_pipeline");
  EXPECT_FALSE(contains(press("", "samples in the last"), "too uncertain"));
  press("Enter", "Callers of");
  press("q q", "ended with 0, restored");
}

TEST_F(Terminal, InAPipeTheReportIsText) { EXPECT_EQ(sh("hodo report --tui").out, sh("hodo report").out); }

}  // namespace
}  // namespace hodo::test
