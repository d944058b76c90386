#include <filesystem>

#include "output/export/flame_graph.hpp"
#include "output/export/folded.hpp"
#include "output/export/pprof.hpp"
#include "support/made_up_profile.hpp"
#include "support/support.hpp"

namespace hodo::output {
namespace {

using test::contains;

profile::Profile lossy_profile() {
  auto made = test::made_up_profile({{"main;parse<int>(char const*);~scan", 900, 1},
                                     {"main;sort", 900, 9},
                                     {.frames = "main;fault", .period = 4, .samples = 2, .event = 1}});
  made.ledger.add({"lost-samples", "3 samples were lost; 20%", "use a larger buffer"});
  return made;
}

TEST(Folded, WeighsByPeriodAndKeepsEachStackOnOneLine) {
  auto made = lossy_profile();
  made.catalog.frames[raw(made.groups[0].stacks[store::NodeId{1}].frame)].name = made.catalog.texts.intern("ma;in\n");
  Output out;
  write_folded(out, made, 0);

  EXPECT_EQ(out.view(),
            "# warning [lost-samples]: 3 samples were lost: 20% 0\n"
            "ma:in?;parse<int>(char const*);scan 900\n"
            "ma:in?;sort 900\n");
}

TEST(Folded, HasTheSameTotalInFlamegraphPl) {
  const std::string script = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl";
  if (!std::filesystem::exists(script)) GTEST_SKIP() << "flamegraph.pl (libdevel-nytprof-perl) is not installed";
  Output out;
  write_folded(out, lossy_profile(), 0);
  const test::TempDir folder;
  const auto drawn = test::run({"perl", script, folder.write("stacks.txt", out.view())});

  EXPECT_EQ(drawn.err, "");
  EXPECT_TRUE(contains(drawn.out, "all (1,800 samples, 100%)"));
  EXPECT_TRUE(contains(drawn.out, "sort (900 samples, 50.00%)"));
}

TEST(FlameGraph, NamesTheEventShownTheOthersAndTheWarnings) {
  Output out;
  write_flame_graph(out, lossy_profile(), 1);

  EXPECT_TRUE(contains(out.view(), "event1: 2 samples, 4 events. Not shown: event0"));
  EXPECT_TRUE(contains(out.view(), "Warning [lost-samples]"));
  EXPECT_FALSE(contains(out.view(), "<title>sort"));
}

TEST(FlameGraph, TakesAColouring) {
  Output out;
  const auto paint = [](const profile::Group&, store::NodeId) { return FlamePaint{0x00abcd, "+5%"}; };
  write_flame_graph(out, lossy_profile(), 0, {"Before and after", "Blue is slower.", paint});

  EXPECT_TRUE(contains(out.view(), "sort (900 events, 50.00%) +5%</title>"));
  EXPECT_TRUE(contains(out.view(), "fill=\"#00abcd\""));
}

TEST(Pprof, IsReadByGoToolPprofWithoutTheBinary) {
  HODO_NEED_PROGRAM("go");
  Output out;
  write_pprof(out, lossy_profile(), 0);
  const test::TempDir folder;
  folder.write("profile.pb.gz", out.view());
  const auto pprof = [&](const std::string& flags) {
    return test::shell("HOME=$PWD go tool pprof " + flags + " profile.pb.gz 2>&1 | tr -s ' '", folder.path()).out;
  };

  const auto top = pprof("-top");
  EXPECT_TRUE(contains(top, "File: app\nBuild ID: 0123abcd\nwarning [lost-samples]"));
  EXPECT_TRUE(contains(top, "100% of 1800 total"));
  EXPECT_TRUE(contains(top, " 900 50.00% scan (inline)\n"));
  EXPECT_TRUE(contains(pprof("-top -noinlines"), " 900 50.00% 50.00% 900 50.00% parse<int>(char const*)\n"));
  EXPECT_TRUE(contains(pprof("-top -sample_index=event1"), " 4 100% 100% 4 100% fault\n"));
}

}  // namespace
}  // namespace hodo::output
