#include "waits/fixture.hpp"

namespace hodo::test {
namespace {

class Probes : public AsRootAndUser {
 protected:
  [[nodiscard]] JsonValue count(const std::string& probes, const std::string& command) const {
    const Result result = as_them(fmt::format(
        "hodo stat -e task-clock,page-faults,context-switches {} --format json -o stat.json -- {} >out; cat stat.json",
        probes, command));
    EXPECT_TRUE(contains(sh("cat out").out, "done")) << command;
    return result.json();
  }
  static double of(const JsonValue& result, std::string_view region, std::string_view key) {
    return sum_of(result["regions"], key, "name", region);
  }
  static void expect_sleeping_calls(const JsonValue& result, const std::string& region, double calls) {
    EXPECT_EQ(of(result, region, "calls"), calls) << region;
    EXPECT_GT(of(result, region, "time_ns"), 100e6) << region;
    EXPECT_LT(of(result, region, "time_ns"), number_of(result["elapsed_ns"])) << region;
    EXPECT_FALSE(contains(codes_of(result), "probe-")) << region;
  }
};
HODO_AS_ROOT_AND_USER(Probes);

TEST_P(Probes, CountAndTimeFunctionsHoweverTheyEnd) {
  for (const std::string name : {"sleeps", "jumps_inside", "jumps_to_libc", "throws"})
    expect_sleeping_calls(count("--probe " + name, "probed_calls " + name), name, 100);
  expect_sleeping_calls(count("--probe recurses", "probed_calls recurses"), "recurses", 300);
}

TEST_P(Probes, FollowThreadsAndChildren) {
  for (const std::string how : {"threads", "forks"})
    expect_sleeping_calls(count("--probe sleeps", "probed_calls " + how), "sleeps", 100);
}

TEST_P(Probes, StayInAProcessWhenItsSiblingsEnd) {
  HODO_NEED(cpu_zero);
  for (int run = 0; run < 5; ++run) {
    as_them("taskset -c 0 hodo record --probe sleeps -- probed_calls siblings");
    EXPECT_EQ(view("slow")["call_count"].to_uint(), 100U);
  }
}

TEST_P(Probes, NestAndCountEvents) {
  const JsonValue nested = count("--probe nests --probe sleeps", "probed_calls nests");
  EXPECT_EQ(of(nested, "nests", "exclusive_time_ns"), of(nested, "nests", "time_ns") - of(nested, "sleeps", "time_ns"));
  EXPECT_GE(number_of(nested["regions"][0]["counts"][2]["value"]), 200);
  EXPECT_LT(number_of(nested["regions"][0]["counts"][0]["value"]), 50e6);
  EXPECT_NEAR(number_of(count("--probe faults --pin 0", "probed_calls faults")["regions"][0]["counts"][1]["value"]),
              2100, 110);
}

TEST_P(Probes, ReachLibrariesAndUsdtProbes) {
  expect_sleeping_calls(count("--probe usleep@libc", "probed_calls sleeps"), "usleep", 100);
  for (const std::string version : {"", "@GLIBC_2.2.5", "@@GLIBC_2.34@libc"})
    EXPECT_EQ(of(count("--probe pthread_join" + version, "probed_calls threads"), "pthread_join", "calls"), 100);
  expect_sleeping_calls(count("--probe sleeps@probed_calls", "env probed_calls sleeps"), "sleeps", 100);
  expect_sleeping_calls(count("--probe sdt:shop:buy-start,buy-done", "probed_calls buys"),
                        "sdt:shop:buy-start,buy-done", 100);
  const JsonValue guarded = count("--probe sdt:shop:sale__start,sale__done", "probed_calls sells");
  is_root() ? expect_sleeping_calls(guarded, "sdt:shop:sale__start,sale__done", 100)
            : [&] { EXPECT_TRUE(contains(codes_of(guarded), "probe-never-hit")); }();
}

TEST_P(Probes, SayWhatTheyCannotTime) {
  const JsonValue jumped = count("--probe long_jumps", "probed_calls long_jumps");
  EXPECT_EQ(of(jumped, "long_jumps", "calls"), 100);
  EXPECT_TRUE(contains(codes_of(jumped), "probe-unended"));
  EXPECT_TRUE(jumped["regions"][0]["time_ns"].is_null());
  EXPECT_TRUE(jumped["regions"][0]["counts"][0]["value"].is_null());
  const JsonValue tiny = count("--probe is_tiny", "probed_calls is_tiny 20000");
  EXPECT_EQ(of(tiny, "is_tiny", "calls"), 20'000);
  EXPECT_TRUE(contains(codes_of(tiny), "probe-too-short"));
  EXPECT_GT(number_of(tiny["empty_region"]["pair_ns"]), 100);
}

TEST_P(Probes, GiveNoTimeToTheLastCallThatAJumpLeft) {
  const JsonValue result = count("--probe long_jumps_in_turns", "probed_calls long_jumps_in_turns");
  const JsonValue& region = result["regions"][0];
  EXPECT_EQ(region["calls"].to_uint(), 100U);
  EXPECT_EQ(region["untimed_calls"].to_uint(), 50U);
  EXPECT_GT(number_of(region["time_ns"]), 100e6);
  EXPECT_LT(number_of(region["distributions"][0]["max"]), 500e6) << "the program lives that much longer";
  EXPECT_EQ(region["counts"][0]["status"].text(), "estimated");
  EXPECT_NEAR(number_of(region["counts"][0]["coverage"]), 0.5, 0.001);
}

TEST_P(Probes, ShowNoTimeWhereTheExitsDoNotFit) {
  const std::string probes = "--probe nests --probe sleeps --probe is_tiny";
  const JsonValue result = count(probes, "probed_calls nests 10");
  EXPECT_EQ(of(result, "nests", "calls"), 10);
  EXPECT_EQ(of(result, "sleeps", "calls"), 10);
  for (const JsonValue& region : result["regions"].items()) EXPECT_EQ(region["time_ns"].is_null(), !is_root());
  if (is_root()) return;
  EXPECT_TRUE(contains(as_them("hodo record -q " + probes + " -- probed_calls nests 10; ! hodo slow 2>&1").out,
                       "no call's end was seen"));
}

TEST_P(Probes, TakeNoRoundOfALoopForACall) {
  const JsonValue result = count("--probe begins_with_loop", "probed_calls begins_with_loop");
  EXPECT_EQ(of(result, "begins_with_loop", "calls"), 100);
  EXPECT_TRUE(contains(codes_of(result), "probe-loops"));
  EXPECT_FALSE(contains(codes_of(result), "probe-unended"));
}

TEST_P(Probes, CutNoStackThatIsSampledInTheirTraps) {
  as_them("hodo record --unwind -e cpu-clock --probe is_tiny -- probed_calls is_tiny 30000");
  const auto samples = [&](const char* pattern) {
    return number(
        fmt::format("hodo export --to folded -o - | awk '/{}/ {{s += $NF}} END {{printf \"%.0f\", s}}'", pattern));
  };
  EXPECT_LE(samples("truncated.*unwind data"), samples("main") / 200);
  EXPECT_FALSE(contains(codes_of(view("report")), "inferred-frames"));
  EXPECT_FALSE(contains(sh("hodo report 2>&1").out, "missing: [uprobes]"));
}

TEST_P(Probes, RefuseWhatCannotBeProbedAndKeepTheEarlierFile) {
  const auto refusal = [&](const char* probe) {
    return as_them(
               fmt::format(
                   "echo old >perf.data; ! hodo record --probe '{}' -- probed_calls sleeps 2>&1; grep -q old perf.data",
                   probe))
        .out;
  };
  EXPECT_TRUE(contains(refusal("is_inlined"), "inlined wherever"));
  EXPECT_TRUE(contains(refusal("absent"), "no such function"));
  EXPECT_TRUE(contains(refusal("strlen@libc"), "several versions"));
  EXPECT_TRUE(contains(refusal("sleeps@/dev/null"), "no readable program"));
  EXPECT_TRUE(contains(refusal("sdt:shop:buy__start,buy__dome"), "did you mean shop:buy__done"));
  EXPECT_TRUE(contains(refusal("sdt:shop"), "bad probe"));
  EXPECT_TRUE(contains(refusal("syscalls:raed"), "no system call 'raed'"));
}

TEST_P(Probes, NameSystemCalls) {
  if (!is_root()) {
    EXPECT_TRUE(contains(as_them("! hodo stat --probe syscalls -- true 2>&1").out, "read@libc"));
    return;
  }
  const JsonValue all = count("--probe syscalls", "probed_calls sleeps");
  EXPECT_EQ(of(all, "clock_nanosleep", "calls"), 100);
  EXPECT_FALSE(contains(codes_of(all), "probe-open"));
  const JsonValue some = count("--probe syscalls:clock_nanosleep", "probed_calls sleeps");
  EXPECT_EQ(some["regions"].items().size(), 1U);
  expect_sleeping_calls(some, "clock_nanosleep", 100);
}

TEST_P(Probes, AttachAndLeaveNothingBehindWhenKilled) {
  const Result result = as_them(R"(trap 'touch end' EXIT; probed_calls sleeps until end >out & target=$!; sleep 0.2
    hodo stat --probe sleeps -p $target --duration 300ms --format json -o stat.json
    hodo record -q --probe sleeps -p $target & timeout 60 sh -c 'until hodo slow >/dev/null 2>&1; do sleep 0.1; done'
    kill -KILL $!; wait $! || :; touch end; wait $target; cat stat.json)");
  EXPECT_GT(of(result.json(), "sleeps", "calls"), 20);
  EXPECT_EQ(sh("cat out").out, "done\n");
  EXPECT_GT(number_of(view("slow")["call_count"]), 0);
  // Tests that run beside this one have probes too, but each only for a second or so. One that was left stays a minute.
  sh(R"(list() { hodo list 'hodo:*' 2>&1 | grep -o 'hodo:p_.*' || :; }; list >then
    for _ in {1..100}; do list | grep -qxFf then || exit 0; sleep 0.1; done; exit 1)");
}

TEST_P(Probes, LeaveGosStacksAlone) {
  HODO_NEED_PROGRAM("go");
  folder_.write("main.go", R"(package main
import ("fmt"; "sync"; "time")
//go:noinline
func descend(depth int) int {
  var room [512]byte
  room[depth%512] = 1
  result := 0
  if depth == 0 { time.Sleep(time.Millisecond) } else { result = descend(depth-1) }
  return result + int(room[depth%512])
}
func main() {
  var group sync.WaitGroup
  for i := 0; i < 20; i++ { group.Add(1); go func() { defer group.Done(); if descend(99) != 100 { panic("harmed") } }() }
  group.Wait()
  fmt.Println("done")
})");
  sh("GOCACHE=$PWD/cache go build -o app main.go");
  const JsonValue result = count("--probe main.descend", "./app");
  EXPECT_EQ(of(result, "main.descend", "calls"), 2000);
  EXPECT_GT(of(result, "main.descend", "time_ns"), 20e6);
  EXPECT_FALSE(contains(codes_of(result), "probe-unended"));
}

TEST_P(Probes, KeepEveryCallOfGoroutinesThatOverlapPanicAndArePreempted) {
  HODO_NEED_PROGRAM("go");
  folder_.write("main.go", R"(package main
import ("fmt"; "runtime"; "sync"; "time")
//go:noinline
func handle(i int) {
  if i%10 == 1 { panic(i) }
  if i == 50 { time.Sleep(300 * time.Millisecond) } else { time.Sleep(time.Millisecond) }
}
func try(i int) { defer func() { recover() }(); handle(i) }
//go:noinline
func leaf(i int) int { return i + 1 }
//go:noinline
func caller(i int) int { return leaf(i) + 1 }
func main() {
  go func() { for { runtime.GC() } }()
  var group sync.WaitGroup
  for k := 0; k < 4; k++ {
    group.Add(1)
    go func(k int) { defer group.Done(); for i := 0; i < 100; i++ { try(100*k + i) } }(k)
  }
  group.Wait()
  for i := 0; i < 5000; i++ { caller(i) }
  fmt.Println("done")
})");
  sh("GOCACHE=$PWD/cache go build -o app main.go");
  const JsonValue result = count("--probe main.leaf --probe main.caller", "./app");
  EXPECT_EQ(of(result, "main.leaf", "calls"), 5000);
  EXPECT_EQ(of(result, "main.caller", "calls"), 5000);
  EXPECT_EQ(of(count("--probe main.handle", "./app"), "main.handle", "calls"), 400);
  as_them("hodo record --probe main.handle -- ./app");
  const JsonValue slow = view("slow");
  EXPECT_EQ(slow["call_count"].to_uint(), 360U);
  EXPECT_GT(number_of(slow["calls"][0]["duration_ns"]), 300e6);
  EXPECT_TRUE(slow["calls"][0]["main_cause"].is_null()) << "nothing that was recorded explains a sleep";
}

TEST_P(Probes, KnowWhichCallsAPanicLeftWhenTheStackMovesOrThePathChanges) {
  HODO_NEED_PROGRAM("go");
  folder_.write("main.go", R"(package main
import ("fmt"; "runtime"; "time")
//go:noinline
func handle(how int) {
  if how == 1 { panic(how) }
  if how == 2 { runtime.Goexit() }
  if how == 3 {
    try(1); grow(2000)
    for i := 0; i < 3; i++ { changeThread(); handle(0) }
  }
  time.Sleep(10 * time.Millisecond)
}
func try(how int) { defer func() { recover() }(); handle(how) }
func changeThread() {
  taken := make(chan bool)
  go func() { runtime.LockOSThread(); close(taken); select {} }()
  <-taken
}
//go:noinline
func grow(depth int) int { if depth == 0 { return 0 }; return grow(depth-1) + 1 }
//go:noinline
func deeper(depth int) { if depth == 0 { handle(0) } else { deeper(depth - 1) } }
func main() {
  done := make(chan bool)
  for round := 1; round <= 4; round++ {
    try(1); grow(100 << round); try(0)
    try(1); deeper(round - 1)
    ended := make(chan bool)
    go func() { defer close(ended); handle(2) }()
    <-ended
    go func() { deeper(3); done <- true }()
    <-done
  }
  go func() { handle(3); done <- true }()
  <-done
  fmt.Println("done")
})");
  sh("GOCACHE=$PWD/cache go build -o app main.go");
  as_them("hodo record --probe main.handle -- ./app");
  const JsonValue slow = view("slow");
  EXPECT_EQ(slow["call_count"].to_uint(), 13U);
  EXPECT_GT(number_of(slow["calls"][0]["duration_ns"]), 40e6);
  const JsonValue result = count("--probe main.handle", "./app");
  EXPECT_EQ(of(result, "main.handle", "calls"), 29);
  EXPECT_GT(of(result, "main.handle", "time_ns"), 160e6);
}

TEST_P(Probes, AreRegionsInRecordingsAndComparisons) {
  as_them("hodo record --off-cpu --probe sleeps -- probed_calls nests");
  const auto blocked = [&](const char* filter) {
    return number_of(view(fmt::format("waits {}", filter))["threads"][0]["blocked_ns"]);
  };
  EXPECT_NEAR(blocked("--region sleeps") / blocked(""), 0.5, 0.15);
  EXPECT_TRUE(contains(sh("hodo report --sort region").out, "sleeps"));
  EXPECT_TRUE(contains(as_them("for f in a b; do hodo stat -r 2 --probe sleeps --format json -o $f.json -- "
                               "probed_calls sleeps 10; done; hodo diff a.json b.json")
                           .out,
                       "sleeps"));
}

}  // namespace
}  // namespace hodo::test
