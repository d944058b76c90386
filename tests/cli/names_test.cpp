// A recording keeps its names, and never gives a wrong one.
#include <fmt/format.h>

#include "cli/in_folder.hpp"

namespace hodo::test {
namespace {

/// Its functions take page faults, so that nothing depends on timing.
constexpr std::string_view prologue = R"(#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
#define BODY { static volatile char pages[500 << 12]; for (int i = 0; i < 500; ++i) pages[i << 12] = pages[0] = 1; }
#define LINGER usleep(400000)
)";

class Names : public InFolder {
 protected:
  void SetUp() override {
    InFolder::SetUp();
    HODO_NEED_PROGRAM("cc");
    ::setenv("HODO_CACHE_DIR", (folder_ / "cache").c_str(), 1);
    ::setenv("HODO_CACHE_MIB", "200", 1);
  }
  void TearDown() override { ::setenv("HODO_CACHE_MIB", "0", 1); }

  void build(std::string_view source, std::string_view flags = "-o app") const {
    folder_.write("app.c", fmt::format("{}{}\n", prologue, source));
    sh(fmt::format("cc app.c {}", flags));
  }
  Result record(std::string_view rest = "./app") const {  // NOLINT(modernize-use-nodiscard)
    return sh(fmt::format("hodo record -e page-faults:u -c 1 -m 8M {}", rest));
  }
  [[nodiscard]] std::string hottest(std::string_view key = "symbol") const {
    return sh(fmt::format("hodo report --sort {0} --format json | jq -j '.events[0].rows[0].{0}'", key)).out;
  }
  /// The heaviest of the stacks that hold `part`.
  [[nodiscard]] std::string stack_with(std::string_view part) const {
    return sh(fmt::format("hodo export --to folded | grep -F '{}' | grep -v '^#' | awk '$NF > most {{ most = $NF; $NF "
                          "= \"\"; best = $0 }} END {{ print best }}'",
                          part))
        .out;
  }
};

TEST_F(Names, OutliveARebuildWithOrWithoutABuildId) {
  for (const char* flags : {"-g -o app", "-g -Wl,--build-id=none -o app", "-g -gsplit-dwarf -O1 -o app"}) {
    build(
        "static inline void inner(void) BODY\n__attribute__((noinline)) void churn(void) { inner(); } int main() { "
        "churn(); }",
        flags);
    record("--unwind ./app");
    const std::string views = "hodo script -F +srcline; hodo report --sort srcline,symbol";
    const std::string before = sh(views).out;
    EXPECT_TRUE(contains(before, "inner"));
    build("void impostor(void) BODY int main() { impostor(); }", flags);
    EXPECT_EQ(sh(views).out, before) << flags;
    EXPECT_FALSE(contains(sh("HODO_CACHE_MIB=0 hodo report").out, "impostor")) << flags;
  }
  EXPECT_EQ(sh("find cache -perm /077").out, "");
}

TEST_F(Names, AreKeptForARecordingThatGoesIntoAPipe) {
  build("void churn(void) BODY int main() { churn(); }");
  sh("objcopy --only-keep-debug app app.debug; objcopy --strip-all --add-gnu-debuglink=app.debug app");
  record("-o - ./app >perf.data; rm app app.debug");
  EXPECT_EQ(hottest(), "churn");

  HODO_NEED_PROGRAM("node");
  sh("hodo record -e cpu-clock:u -o - node -e 'function leaf() { for (let i = 0; i < 5e8; i++); } leaf()' >perf.data");
  sh("rm /tmp/perf-$(hodo script -F pid | awk 'NR == 1 { print $1 }').map");
  EXPECT_TRUE(contains(hottest(), "leaf"));
}

TEST_F(Names, AreThoseOfTheFileThatRanAtTheTime) {
  build("void first(void) BODY void never_called(void) BODY int main() { first(); LINGER; }",
        "-Wl,--build-id=none -o one");
  build("void not_this(void) BODY void second(void) BODY int main() { second(); LINGER; }",
        "-Wl,--build-id=none -o two");
  record("sh -c 'cp one app; ./app; cp two app; ./app; cp one app'");
  EXPECT_EQ(sh("hodo report -d app --sort symbol --format csv | awk -F, '$3 + 0 > 400 { print $2 }' | sort").out,
            "first\nsecond\n");
}

TEST_F(Names, ComeFromADeletedFileAndFromMemory) {
  build("void churn(void) BODY int main(int count, char** words) { unlink(words[0]); LINGER; churn(); }");
  record();
  EXPECT_EQ(hottest(), "churn");

  build("void in_memory(void) BODY int main() { LINGER; in_memory(); }", "-o inner");
  build(R"(int main(int count, char** words) { static char bytes[1 << 20]; int memory = memfd_create("job", 0);
      write(memory, bytes, read(open("inner", O_RDONLY), bytes, sizeof bytes)); unlink("inner"); fexecve(memory, words, environ); })");
  record();
  EXPECT_EQ(hottest(), "in_memory");
}

TEST_F(Names, ComeToTopFromADeletedFileWithNoBuildId) {
  build(
      R"(void churn(void) { for (;;); } int main(int count, char** words) { unlink(words[0]); write(1, "", 1); churn(); })",
      "-Wl,--build-id=none -o app");
  EXPECT_TRUE(
      contains(sh("./app >ready & trap \"kill $!\" EXIT; await ready; hodo top -p $! -n 1 -d 300ms").out, "churn"));
}

TEST_F(Names, OutliveAContainer) {
  HODO_NEED(mount_namespace);
  build(R"(#include <stdio.h>
      void churn(void) BODY
      int main() { churn(); LINGER; })");
  record("unshare -rm sh -c 'mkdir box; mount -t tmpfs none box; mv app box/job; box/job; umount box'");
  EXPECT_EQ(hottest(), "churn");
}

TEST_F(Names, ComeFromALibraryInsideAnotherFile) {
  build("void churn(char* pages) { for (int i = 0; i < 500; ++i) pages[i << 12] = 1; }", "-shared -fPIC -o inner.so");
  const std::string offset =
      sh("(head -c 8192 /dev/zero; cat inner.so) >bundle; nm inner.so | awk '/churn/ { printf $1 }'").out;
  build(fmt::format(R"(int main() {{ static char pages[500 << 12];
      char* code = mmap(0, 16384, PROT_READ | PROT_EXEC, MAP_PRIVATE, open("bundle", O_RDONLY), 8192);
      ((void (*)(char*))(code + 0x{}))(pages); }})",
                    offset));
  record("./app; rm bundle inner.so");
  EXPECT_EQ(hottest(), "churn");
}

TEST_F(Names, StayWithCodeThatIsCopiedToAnonymousMemory) {
  build(R"(__attribute__((section("hot"), aligned(4096))) void churn(void) BODY
      int main() { static char copy[4096]; memcpy(copy, churn, 4096);
        mmap(churn, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        memcpy(churn, copy, 4096); churn(); })");
  record();
  EXPECT_EQ(hottest(), "churn");
}

TEST_F(Names, TheCacheStaysWithinItsLimitAndSaysWhatItCannotKeep) {
  for (int run = 0; run < 8; ++run) {
    build(fmt::format("const char filler[3 << 20] = {{{}}}; void churn(void) BODY int main() {{ churn(); }}", run + 1));
    sh("HODO_CACHE_MIB=16 hodo record -e page-faults:u -c 1 ./app");
  }
  EXPECT_LE(number("cat cache/* | wc -c"), 16 << 20);
  sh("rm app");
  EXPECT_EQ(hottest(), "churn") << "the newest stays";

  build("const char filler[3 << 20] = {9}; void churn(void) BODY int main() { churn(); }");
  EXPECT_TRUE(contains(sh("HODO_CACHE_MIB=2 hodo record -e page-faults:u -c 1 ./app").err, "[names-not-kept]"));
}

TEST_F(Names, AStrippedFunctionIsOneRowThatFlagsTake) {
  build(R"(asm(".text\n.globl tiny\n.type tiny,@function\ntiny: nop");
      static void churn(void) { BODY BODY } int main() { churn(); })",
        "-s -rdynamic -o app");
  record();
  const std::string name = hottest();
  EXPECT_TRUE(name.starts_with("app+0x")) << name;
  EXPECT_NEAR(number(fmt::format("hodo report -S {} --format json | jq '.events[0].rows[0].samples'", name)), 1000, 5);
  EXPECT_TRUE(contains(sh("hodo annotate " + name).out, name));
}

TEST_F(Names, ComeFromMiniDebugInfo) {
  HODO_NEED_PROGRAM("xz");
  build("static void churn(void) BODY int main() { churn(); }");
  sh("objcopy --only-keep-debug app mini; xz mini; strip app; objcopy --add-section .gnu_debugdata=mini.xz app");
  record();
  EXPECT_EQ(hottest(), "churn");
}

TEST_F(Names, FindAFunctionsClonesAndSayWhereCodeWasFolded) {
  build(R"(void churn(void) asm("churn.constprop.0"); void churn(void) BODY int main() { churn(); })");
  record();
  EXPECT_TRUE(contains(sh("hodo annotate churn").out, "churn.constprop.0"));
  EXPECT_TRUE(contains(sh("hodo report -S churn").out, "churn.constprop.0"));

  HODO_NEED_PROGRAM("ld.gold");
  const std::string source = R"(static volatile char pages[500 << 12];
      void parse(void) { for (int i = 0; i < 500; ++i) pages[i << 12] = 1; }
      void render(void) { for (int i = 0; i < 500; ++i) pages[i << 12] = 1; }
      int main() { parse(); render(); })";
  build(source, "-ffunction-sections -fuse-ld=gold -Wl,--icf=all -o app");
  EXPECT_TRUE(contains(record().err, "[folded-functions]"));
  build(source, "-ffunction-sections -fuse-ld=gold -fno-ipa-icf -o app");
  EXPECT_FALSE(contains(record().err, "[folded-functions]"));
}

TEST_F(Names, AFibersStackIsWholeAndAHandlersOwnStackIsACause) {
  build(R"(void churn(void) BODY void fiber(void) { churn(); }
      int main() { static ucontext_t home, away; static char room[65536]; memset(room, 1, sizeof room); getcontext(&away);
        away.uc_stack = (stack_t){.ss_sp = room, .ss_size = sizeof room}; away.uc_link = &home;
        makecontext(&away, fiber, 0); swapcontext(&home, &away); })");
  record("--unwind ./app");
  EXPECT_FALSE(contains(stack_with("fiber;churn"), "truncated"));

  build(R"(void handler(int number) BODY
      int main() { sigaltstack(&(stack_t){.ss_sp = malloc(65536), .ss_size = 65536}, 0);
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, 0); raise(SIGUSR1); })");
  EXPECT_FALSE(contains(record("--call-graph dwarf ./app").err, "larger copy"));
  EXPECT_TRUE(contains(stack_with("handler"), "[truncated: another stack]"));
}

TEST_F(Names, WhereTheCopyEndsFramePointersGoOn) {
  build(
      "void churn(void) BODY void down(int levels) { char room[4000]; memset(room, 1, 4000); levels ? down(levels - 1) "
      ": churn(); }"
      "int main() { down(5); }");
  EXPECT_TRUE(contains(record("--call-graph dwarf ./app").err, "larger copy: --unwind --call-graph dwarf,65528"));
  for (const char* flags : {"--unwind", "--unwind --call-graph dwarf,65528"}) {
    EXPECT_FALSE(contains(record(fmt::format("{} ./app", flags)).err, "deeper than")) << flags;
    EXPECT_TRUE(contains(stack_with("churn"), ";main;down;down;down;down;down;down;churn ")) << flags;
  }
}

class Runtimes : public Names {};

constexpr std::string_view go_that_touches_pages = R"(package main
var pages [4000 << 12]byte
func touch(i int) { pages[i<<12] = 1 }
//go:noinline
func churn() { for i := 0; i < 4000; i++ { touch(i) } }
func main() { churn() }
)";

TEST_F(Runtimes, StrippedGoHasNamesLinesAndInlinedFrames) {
  HODO_NEED_PROGRAM("go");
  folder_.write("app.go", go_that_touches_pages);
  for (const char* mode : {"exe", "pie"}) {
    sh(fmt::format("GOCACHE=$PWD/built CGO_ENABLED=0 go build -buildmode={} -ldflags='-s -w' -o app app.go", mode));
    sh("hodo record -g -e page-faults:u -c 1 ./app");
    EXPECT_TRUE(contains(stack_with("main.churn"), "runtime.main;main.main;main.churn;main.touch ")) << mode;
    EXPECT_TRUE(contains(sh("hodo report -S main.churn --sort srcline").out, "app.go:3")) << mode;
  }
}

TEST_F(Runtimes, EveryLayoutOfGosTableIsRead) {
  folder_.write("app.go", go_that_touches_pages);
  for (const std::string_view release : {"1.15", "1.17", "1.22"}) {
    const std::string go = source_path(fmt::format("build/go{}/bin/go", release));
    if (::access(go.c_str(), X_OK) != 0) GTEST_SKIP() << "tools/install-runtimes has not been run";
    sh(fmt::format("GOCACHE=$PWD/built CGO_ENABLED=0 {} build -ldflags='-s -w' -o app app.go", go));
    sh("hodo record -g -e page-faults:u -c 1 ./app");
    EXPECT_TRUE(contains(stack_with("main.churn"), release == "1.15" ? "runtime.main;main.main;main.churn "
                                                                     : "runtime.main;main.main;main.churn;main.touch "))
        << release;
    EXPECT_TRUE(contains(sh("hodo report -S main.churn --sort srcline").out, "app.go:3")) << release;
  }
}

TEST_F(Runtimes, GoOnItsSystemStackGetsNoInventedCaller) {
  HODO_NEED_PROGRAM("go");
  folder_.write("app.go", R"(package main
import "runtime"
//go:noinline
func work() { frames := make([]uintptr, 32); for i := 0; i < 400000; i++ { runtime.Callers(0, frames) } }
func main() { work() }
)");
  sh("GOCACHE=$PWD/built CGO_ENABLED=0 go build -o app app.go; hodo record --unwind -e cpu-clock:u ./app");
  EXPECT_TRUE(contains(stack_with("runtime.systemstack"), ";main.work;"));
  sh("hodo record --call-graph dwarf -e cpu-clock:u ./app");
  EXPECT_TRUE(stack_with("runtime.systemstack").starts_with("app;[truncated: another stack];runtime.systemstack"));
}

TEST_F(Runtimes, RustHasWholeStacksWithoutFramePointers) {
  HODO_NEED_PROGRAM("rustc");
  folder_.write("app.rs", R"(#[inline(never)] fn churn() -> Vec<u8> { let mut pages = vec![0u8; 500 << 12];
      for i in 0..500 { unsafe { std::ptr::write_volatile(&mut pages[i << 12], 1) } } pages }
      fn main() { std::process::exit(churn()[1] as i32) })");
  sh("rustc -O -g app.rs");
  record("--unwind ./app; rm app");
  const std::string stack = stack_with("app::churn");
  EXPECT_TRUE(contains(stack, "app::main;app::churn"));
  EXPECT_FALSE(contains(stack, "truncated"));
}

TEST_F(Runtimes, PythonHasFunctionsAndWholeStacks) {
  const std::string python = source_path("build/python/bin/python3.13");
  if (::access(python.c_str(), X_OK) != 0) GTEST_SKIP() << "tools/install-runtimes has not been run";
  folder_.write("app.py", "def leaf():\n s = 0\n for i in range(3000000): s += i\ndef top(): leaf()\ntop()\n");
  for (const std::string& line : {fmt::format("-g {} app.py", python), fmt::format("-g {} -I app.py", python),
                                  fmt::format("--call-graph dwarf,32768 {} -X perf_jit app.py", python)}) {
    const auto recorded = sh(fmt::format("hodo record -e cpu-clock:u -F 499 {}", line));
    sh("pid=$(hodo script -F pid | awk 'NR == 1 { print $1 }'); rm -f /tmp/perf-$pid.map /tmp/jit-$pid.dump");
    EXPECT_FALSE(contains(recorded.err, "[inferred-frames]")) << line;
    const std::string stack = stack_with("py::leaf");
    EXPECT_TRUE(contains(stack, "py::top")) << line;
    EXPECT_FALSE(contains(stack, "truncated")) << line;
  }
}

TEST_F(Runtimes, ARunningPythonIsToldWhatToDo) {
  const std::string python = source_path("build/python/bin/python3.13");
  if (::access(python.c_str(), X_OK) != 0) GTEST_SKIP() << "tools/install-runtimes has not been run";
  folder_.write("app.py", "def leaf():\n print(flush=True)\n while True: pass\nleaf()\n");
  const auto attach = [&](std::string_view flags) {
    return sh(fmt::format(R"(rm -f ready; {} {} app.py >ready & job=$!; trap 'kill $job; rm -f /tmp/perf-$job.map' EXIT
        await ready; hodo record -g -e cpu-clock:u -F 499 -p $job -- sleep 0.3)",
                          python, flags));
  };
  EXPECT_TRUE(contains(attach("").err, "start it with -X perf"));
  EXPECT_FALSE(contains(attach("-X perf").err, "-X perf"));
  EXPECT_NE(stack_with("py::leaf"), "");
}

TEST_F(Runtimes, APythonThatAShellStartsIsToldHowToGetWholeStacks) {
  const std::string python = source_path("build/python/bin/python3.13");
  if (::access(python.c_str(), X_OK) != 0) GTEST_SKIP() << "tools/install-runtimes has not been run";
  const auto record = [&](std::string_view flags) {
    return sh(
        fmt::format("hodo record -e cpu-clock:u -F 499 {} sh -c '{} -c \"sum(range(20000000))\"'", flags, python));
  };
  EXPECT_TRUE(contains(record("-g").err, "for Python, record with --unwind --call-graph dwarf,32768"));
  EXPECT_FALSE(contains(record("--unwind --call-graph dwarf,32768").err, "for Python"));
  EXPECT_FALSE(contains(stack_with("_PyEval_EvalFrameDefault"), "truncated"));
}

TEST_F(Runtimes, DotnetHasMethodsAndWholeStacks) {
  const std::string dotnet = source_path("build/dotnet/lib/dotnet/dotnet");
  if (::access(dotnet.c_str(), X_OK) != 0) GTEST_SKIP() << "tools/install-runtimes has not been run";
  // The SDK's own command is a .NET program, most of it compiled ahead of time.
  const auto record = [&](std::string_view setting, int frequency) {
    return sh(fmt::format(R"(export DOTNET_CLI_HOME=$PWD DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1
        export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 {}
        hodo record -g -e cpu-clock:u -F {} {} --version
        pid=$(hodo script -F pid 2>/dev/null | awk 'NR == 1 {{ print $1 }}'); rm -f /tmp/perf{{,info}}-$pid.map)",
                          setting, frequency, dotnet));
  };
  // It runs for a twentieth of a second, and only a thirtieth of that in such code.
  const auto as_it_is = record("", 20000);
  EXPECT_TRUE(contains(as_it_is.err, "asking .NET"));
  EXPECT_TRUE(contains(as_it_is.err, "set DOTNET_ReadyToRun=0"));
  EXPECT_FALSE(contains(record("DOTNET_ReadyToRun=0", 4000).err, "ahead of time"));
  const std::string stack = stack_with("Program::Main");
  EXPECT_TRUE(contains(stack, "[dotnet]"));
  EXPECT_FALSE(contains(stack, "truncated"));
}

TEST_F(Runtimes, JavaHasMethodsAndWholeStacks) {
  HODO_NEED_PROGRAM("javac");
  folder_.write("App.java", R"(public class App { static long sink;
      static void score() { for (int i = 0; i < 300000; i++) sink += (long) i * i % 7; }
      static void handler() { score(); }
      public static void main(String[] words) { for (int i = 0; i < 1500; i++) handler(); } })");
  const auto recorded =
      sh("javac App.java; hodo record -g -e cpu-clock:u java -XX:CompileCommand='dontinline,App::*' App");
  EXPECT_TRUE(contains(recorded.err, "asking Java"));
  sh("rm /tmp/perf-$(hodo script -F pid | awk 'NR == 1 { print $1 }').map");
  const std::string stack = stack_with("App.score");
  EXPECT_TRUE(contains(stack, "App.handler()"));
  EXPECT_FALSE(contains(stack, "truncated"));

  const auto left_alone = sh("hodo record --runtimes none -e cpu-clock:u java App");
  EXPECT_TRUE(contains(left_alone.err, "--runtimes all"));
  EXPECT_FALSE(contains(sh("hodo record --runtimes all -e cpu-clock:u sh -c 'java App'").err, "generated code"));
  sh("rm /tmp/perf-$(hodo report --sort pid --format json | jq '.events[0].rows[0].pid').map");
}

TEST_F(Runtimes, NodeHasFunctionsAndLeavesNothingBehind) {
  HODO_NEED_PROGRAM("node");
  folder_.write("app.js",
                "function leaf() { let s = 0; for (let i = 0; i < 2e8; i++) s += i % 7; return s; }\nleaf();");
  EXPECT_EQ(sh("hodo record -g -e cpu-clock:u node app.js").out, "") << "the program's output is its own";
  sh("rm /tmp/perf-$(hodo script -F pid | awk 'NR == 1 { print $1 }').map");
  EXPECT_TRUE(contains(hottest(), "leaf"));
  EXPECT_EQ(sh("ls").out, "app.js\ncache\nperf.data\n");
}

}  // namespace
}  // namespace hodo::test
