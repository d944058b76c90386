// Each remedy about names and stacks is followed, and its warning must go.
#include <fmt/format.h>

#include "cli/in_folder.hpp"

namespace hodo::test {
namespace {

class Remedies : public InFolder {
 protected:
  void SetUp() override {
    InFolder::SetUp();
    HODO_NEED_PROGRAM("cc");
    folder_.write("app.c", R"(
      static volatile char pages[1000 << 12];
      static inline void touch(int page) { pages[page << 12] = 1; }
      __attribute__((noinline)) static void churn(void) { for (int i = 0; i < 1000; ++i) touch(i); }
      __attribute__((noinline)) void down(int levels) {
        volatile char room[ROOM];
        room[0] = 1;
        levels ? down(levels - 1) : churn();
        room[0] = 2;
      }
      int main() { down(LEVELS); })");
  }

  /// `script` ends in a command that warns and gives `advice`. Each of `ways` follows that.
  void expect_cured(const std::string& script, std::string_view advice, std::initializer_list<const char*> ways) const {
    constexpr std::string_view helpers = R"(
      build() { cc -O1 -DROOM=${ROOM:-1} -DLEVELS=${LEVELS:-1} app.c -o app "$@"; }
      record() { hodo record -e page-faults:u -c 1 -m 16M "$@" ./app; }
    )";
    for (const std::string_view way : ways) {
      sh("find . -mindepth 1 -not -name 'app.*' -delete");
      ASSERT_TRUE(contains(sh(std::string{helpers} + script).err, advice));
      const auto cured = sh(fmt::format("{}{}", helpers, way));
      EXPECT_FALSE(contains(cured.err, advice)) << way << "\n" << cured.err;
      EXPECT_TRUE(contains(cured.out, "churn")) << way;
    }
  }
};

TEST_F(Remedies, ForAFileThatIsMissingOrReplaced) {
  for (const std::string change : {"rm app", "LEVELS=2 build", "echo text >app"}) {
    expect_cured("build; record; mkdir -p root$PWD; cp app root$PWD; " + change + "; hodo report", "point --symfs at",
                 {"hodo report --symfs root", "build; record; hodo report"});
  }
}

TEST_F(Remedies, ForAStrippedFile) {
  expect_cured("build -g; mkdir debug; objcopy --only-keep-debug app debug/app.debug; strip app; record; hodo report",
               "--debug-dir", {"hodo report --debug-dir debug"});
}

TEST_F(Remedies, ForMissingSplitDwarf) {
  expect_cured("build -g -gsplit-dwarf; record -g; mkdir parts; mv *.dwo parts; hodo script", "the .dwo files",
               {"hodo script --debug-dir parts"});
}

TEST_F(Remedies, ForMissingSharedDwarf) {
  HODO_NEED_PROGRAM("dwz");
  expect_cured(
      "build -g; cp app twin; mkdir parts; dwz -m parts/shared.debug -M /absent/shared.debug app twin; "
      "record -g; hodo script",
      "the shared debug file", {"hodo script --debug-dir parts"});
}

TEST_F(Remedies, ForACacheWithoutRoom) {
  expect_cured("build; touch full; HODO_CACHE_MIB=200 HODO_CACHE_DIR=full/cache record", "set HODO_CACHE_DIR",
               {"export HODO_CACHE_MIB=200 HODO_CACHE_DIR=$PWD/cache; record; rm app; hodo report",
                "hodo archive; rm app; hodo report -i perf.data.archive"});
}

TEST_F(Remedies, ForCodeWithoutFramePointers) {
  expect_cured("build -fomit-frame-pointer; record -g", "build with -fno-omit-frame-pointer",
               {"record --unwind; hodo report", "record --call-graph dwarf; hodo report",
                "build -O0 -fno-omit-frame-pointer; record -g; hodo report"});
}

TEST_F(Remedies, ForStacksOverTheLimitOnFrames) {
  expect_cured("LEVELS=200 build -O0; record -g", "the limit on frames",
               {"record --call-graph dwarf,16384; hodo report"});
  expect_cured("LEVELS=50 build -O0; record -g; hodo report --max-stack 10", "the limit on frames",
               {"hodo report --max-stack 100"});
}

TEST_F(Remedies, ForStacksBeyondAnyCopy) {
  expect_cured("ROOM=4000 LEVELS=20 build -fomit-frame-pointer; record --call-graph dwarf,65528",
               "no copy can be larger",
               {"ROOM=4000 LEVELS=20 build -O0 -fno-omit-frame-pointer; record --unwind; hodo report"});
}

TEST_F(Remedies, ForCodeWithoutUnwindData) {
  expect_cured("build -fno-asynchronous-unwind-tables -fomit-frame-pointer; record --call-graph dwarf",
               "-fasynchronous-unwind-tables",
               {"build -fasynchronous-unwind-tables; record --call-graph dwarf; hodo report"});
}

TEST_F(Remedies, ForAHandlerOnItsOwnStack) {
  folder_.write("app.c", R"(#include <signal.h>
      static volatile char pages[1000 << 12], room[65536];
      void churn(int number) { for (int i = 0; i < 1000; ++i) pages[i << 12] = 1; }
      int main() { sigaltstack(&(stack_t){.ss_sp = (void*)room, .ss_size = sizeof room}, 0);
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = churn, .sa_flags = SA_ONSTACK}, 0); raise(SIGUSR1); })");
  expect_cured("build; record --call-graph dwarf", "on another stack",
               {"build -O0 -fno-omit-frame-pointer; record -g; hodo report"});
}

TEST_F(Remedies, ForAJavaThatIsRunningAlready) {
  HODO_NEED_PROGRAM("jcmd");
  folder_.write("App.java", R"(public class App { static long sink;
      static void churn() { for (int i = 0; i < 300000; i++) sink += (long) i * i % 7; }
      public static void main(String[] words) { churn(); System.out.println(); for (;;) churn(); } })");
  const auto attach = [&](std::string_view flags) {
    return sh(
        fmt::format(R"(rm -f ready; java {} -XX:CompileCommand=quiet -XX:CompileCommand='dontinline,App::*' App >ready &
        java=$!; trap 'kill $java; rm -f /tmp/perf-$java.map' EXIT; await ready
        hodo record -g -e cpu-clock:u -p $java -- sleep 0.5 2>before; grep -q "jcmd $java Compiler.perfmap" before
        jcmd $java Compiler.perfmap; hodo report)",
                    flags));
  };
  sh("javac App.java");
  const auto named = attach("");
  EXPECT_FALSE(contains(named.err, "no name because they are in generated code"));
  EXPECT_TRUE(contains(named.out, "App.churn"));
  EXPECT_TRUE(contains(named.err, "-XX:+PreserveFramePointer"));
  EXPECT_FALSE(contains(attach("-XX:+PreserveFramePointer").err, "-XX:+PreserveFramePointer"));
}

}  // namespace
}  // namespace hodo::test
