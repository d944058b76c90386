#include <random>

#include "waits/fixture.hpp"

namespace hodo::test {
namespace {

class Waits : public AsRootAndUser {
 protected:
  struct Times {
    double running = 0, runnable = 0, blocked = 0;
  };

  /// Checks that every view has the same times under this filter, and gives them.
  [[nodiscard]] Times times_under(const std::string& filter) const {
    const JsonValue waits = view("waits " + filter);
    Times sum;
    for (const JsonValue& thread : waits["threads"].items()) {
      const Times own{number_of(thread["on_cpu_ns"]), number_of(thread["runnable_ns"]),
                      number_of(thread["blocked_ns"])};
      EXPECT_EQ(own.running + own.runnable + own.blocked, number_of(thread["wall_ns"])) << filter;
      sum = {sum.running + own.running, sum.runnable + own.runnable, sum.blocked + own.blocked};
    }
    double in_rows = 0;
    for (const JsonValue& row : waits["rows"].items()) in_rows += number_of(row["total_ns"]);
    EXPECT_EQ(in_rows, sum.runnable + sum.blocked) << filter;
    EXPECT_EQ(sum_of(waits["rows"], "total_ns", "cause", "runnable"), sum.runnable) << filter;
    EXPECT_EQ(number("hodo script -e off-cpu -F period " + filter + " | awk '{s += $1} END {printf \"%.0f\", s}'"),
              in_rows)
        << filter;
    EXPECT_EQ(
        number("hodo export --to folded -e off-cpu -o - " + filter + " | awk '{s += $NF} END {printf \"%.0f\", s}'"),
        in_rows)
        << filter;
    return sum;
  }
};
HODO_AS_ROOT_AND_USER(Waits);

TEST_P(Waits, AreRecordedAheadOfBusyThreadsWhichKeepTheirPriority) {
  const std::string print_both = R"( -- sh -c 'nice; cut -d" " -f19 /proc/$PPID/stat')";
  const std::string own = as_them("nice").out;
  const std::string both = own + (own == "0\n" ? as_them("nice -n -20 nice").out : own);
  EXPECT_EQ(as_them("hodo record -q --off-cpu" + print_both).out, both);
  EXPECT_EQ(as_them("hodo stat -r 2 --probe getppid" + print_both).out, both + both);
  const std::string chosen = as_them("nice -n 5 nice").out;
  EXPECT_EQ(as_them("nice -n 5 hodo record -q" + print_both).out, chosen + chosen);
}

TEST_P(Waits, AddUpToEachThreadsWallTimeInAnyRange) {
  std::mt19937 random{18};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (const std::string prefix :
       {"", "", is_root() && lack_of(Need::pid_and_time_namespaces).empty() ? "unshare --pid --fork" : "env"}) {
    const std::string command = fmt::format("{} restless_threads {}", prefix, random() % 1000);
    SCOPED_TRACE(command);
    as_them("hodo record --off-cpu -- " + command);
    const Times whole = times_under("");
    const auto cut = 10 + random() % 80;
    const Times early = times_under(fmt::format("--time 0%-{}%", cut));
    const Times late = times_under(fmt::format("--time {}%-100%", cut));
    EXPECT_NEAR(early.running + late.running, whole.running, 1000);
    EXPECT_NEAR(early.runnable + late.runnable, whole.runnable, 1000);
    EXPECT_NEAR(early.blocked + late.blocked, whole.blocked, 1000);
    EXPECT_LT(times_under("--comms even,sleep").blocked, whole.blocked);
    EXPECT_FALSE(contains(codes_of(view("waits")), "switches-missing"));
  }
}

TEST_P(Waits, AgreeWithTheKernelOnTimeReadyToRun) {
  HODO_NEED(cpu_zero);
  const double by_kernel =
      std::stod(as_them(R"(taskset -c 0 sh -c 'while :; do :; done' & export busy=$!; trap 'kill $busy || :' EXIT
    hodo record --off-cpu -- taskset -c 0 nice -n 19 bash -c 'for i in $(seq 10); do read -t 0.01 <> <(:) || :; for ((j = 0; j < 300; ++j)); do :; done; done; kill $busy; echo $$ >pid; read a b c </proc/$$/schedstat; echo $b')")
                    .out);
  const JsonValue waits = view("waits --tid $(cat pid)");
  EXPECT_NEAR(number_of(waits["threads"][0]["runnable_ns"]), by_kernel, by_kernel / 10 + 30e6);
  EXPECT_GT(by_kernel, 10e6);
}

TEST_P(Waits, ShowAProcessThatIsBlockedThroughout) {
  as_them("sleep 30 & sleep 0.1; hodo record --off-cpu -p $! --duration 300ms; kill $!");
  const JsonValue waits = view("waits");
  const double asleep = sum_of(waits["rows"], "total_ns", "cause", "sleep");
  EXPECT_GE(asleep, 300e6);
  EXPECT_EQ(asleep, number_of(waits["threads"][0]["wall_ns"]));
  EXPECT_NEAR(sum_of(view("waits --time 10%/5")["rows"], "total_ns", "cause", "sleep"), asleep / 10, asleep / 100);
  EXPECT_EQ(sum_of(view("waits -C $(cat /sys/devices/system/cpu/online)")["rows"], "total_ns", "cause", "sleep"),
            asleep);
  EXPECT_EQ(number_of(view("waits --critical-path")["critical_path"][0]["blocked_ns"]), asleep);
  EXPECT_TRUE(contains(attempt("hodo waits --comms absent").err, "the filters match no thread"));
}

TEST_P(Waits, FindTheStepsThatMadeARunLong) {
  as_them("hodo record --off-cpu --command-lines -- sh -c 'sleep 0.1 & sleep 0.3 & wait; sleep 0.2'");
  const JsonValue path = view("waits --critical-path")["critical_path"];
  EXPECT_TRUE(contains(path[0]["step"].text(), "0.3"));
  EXPECT_TRUE(contains(path[1]["step"].text(), "0.2"));
  EXPECT_LT(number_of(path[2]["total_ns"]), 60e6);
}

TEST_P(Waits, LeavePausedTimeOffThePath) {
  as_them("hodo record --off-cpu -D 300 -- sh -c 'sleep 0.6; true'");
  const JsonValue waits = view("waits --critical-path");
  double on_path = 0;
  for (const JsonValue& step : waits["critical_path"].items()) on_path += number_of(step["total_ns"]);
  EXPECT_GT(on_path, 0);
  EXPECT_LE(on_path, sum_of(waits["threads"], "wall_ns", "comm", "sh"));
}

using WaitsOfRoot = InFolder;

TEST_F(WaitsOfRoot, HaveTheirCausesForAReaderWhoCannotSeeTheKernel) {
  HODO_NEED(tracepoints);
  HODO_NEED(kernel_addresses);
  HODO_NEED(other_user);
  HODO_NEED(paranoid_two);
  HODO_NEED_PROGRAM("setpriv");
  for (const std::string output : {"-o perf.data", "-z -o - >perf.data"}) {
    sh("HODO_CACHE_MIB=0 hodo record --off-cpu " + output +
       " -- sh -c 'ls -R /usr/include | sort | wc; sleep 0.2' && "
       "cp $(command -v hodo) . && chmod -R a+rX .");
    const std::string reader = "HODO_CACHE_MIB=0 setpriv --reuid=65534 --regid=65534 --clear-groups ./hodo ";
    EXPECT_GE(sum_of(sh(reader + "waits --format json").json()["rows"], "total_ns", "syscall", "clock_nanosleep"),
              190e6);
    EXPECT_EQ(sh(reader + "script").out, sh("hodo script --kallsyms /proc/kallsyms").out);
  }
}

TEST_P(Waits, ThatResembleOneForAChildKeepTheirCauses) {
  folder_.write("main.c", R"(#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <unistd.h>
#define OWN __attribute__((noipa)) long
OWN reads_event(int event) { long value; return read(event, &value, 8) + 1; }
OWN takes_lock(void) { return flock(open("main.c", O_RDONLY), LOCK_EX) + 1; }
int main(void) {
  const int event = eventfd(0, 0);
  if (fork() == 0) { takes_lock(); usleep(100000); eventfd_write(event, 1); usleep(100000); _exit(0); }
  reads_event(event);
  takes_lock();
})");
  sh("cc -O1 -o app main.c");
  as_them("hodo record --off-cpu ./app");
  const JsonValue waits = view("waits");
  EXPECT_GT(sum_of(waits["rows"], "total_ns", "cause", "file"), 50e6);
  EXPECT_GT(sum_of(waits["rows"], "total_ns", "cause", "lock"), 50e6);
  EXPECT_EQ(sum_of(waits["rows"], "total_ns", "cause", "child"), 0);
}

TEST_P(Waits, FollowThePathThroughAThreadsExec) {
  as_them("hodo record --off-cpu -- probed_calls exec_in_thread");
  const JsonValue path = view("waits --critical-path")["critical_path"];
  EXPECT_GE(sum_of(path, "total_ns", "cause", "sleep"), 300e6);
}

TEST_P(Waits, KeepEachProcesssOwnAddressesForScript) {
  as_them("hodo record --off-cpu -- sh -c 'for i in 1 2 3 4; do probed_calls varies 2; done'");
  const std::string naps =
      "hodo script -e off-cpu -F pid,ip,sym | awk 'NF == 1 {pid = $1} $2 == \"naps_seldom\" {print pid, $1}' | sort -u";
  const double processes = number(naps + " | wc -l");
  EXPECT_GT(processes, 1);
  if (number("cat /proc/sys/kernel/randomize_va_space") != 0) {
    EXPECT_EQ(number(naps + " | cut -d ' ' -f 2 | sort -u | wc -l"), processes);
  }
}

using WaitsOnWholeCpus = InFolder;

TEST_F(WaitsOnWholeCpus, HaveThePathOfTheCommand) {
  HODO_NEED(tracepoints);
  HODO_NEED(whole_cpus);
  // What else runs on the machine may fill the rings.
  sh("for _ in 1 2 3 4 5; do hodo record -a -m 64M -e cpu-clock --off-cpu -- sleep 0.3; "
     "hodo waits 2>&1 | grep -q waits-unknown || break; done");
  const JsonValue waits = sh("hodo waits --critical-path --format json | tee waits.json").json();
  EXPECT_GE(sum_of(waits["critical_path"], "blocked_ns", "comm", "sleep"), 290e6);
  sh(R"(jq -e '.critical_path as $path | first($path[] | select(.comm == "sleep")).tid as $tid |
        (.threads[] | select(.tid == $tid) | .start_ns + .wall_ns) - ([$path[].start_ns] | min) - ([$path[].total_ns] | add) |
        fabs < 100' waits.json)");
}

TEST_F(WaitsOnWholeCpus, GiveACpuToOneThreadAtATimeWhenSwitchesAreMissing) {
  HODO_NEED(tracepoints);
  HODO_NEED(whole_cpus);
  HODO_NEED(cpu_zero);
  HODO_NEED_PROGRAM("perf");
  sh(R"(perf record -N -B --no-bpf-event -a -e sched:sched_switch --filter 'prev_comm != "sleep"' -- taskset -c 0 sh -c 'sleep 0.6 & tail -f /dev/null -s 0.005 --pid $! & wait')");
  const JsonValue threads = sh("hodo waits --format json").json()["threads"];
  EXPECT_GT(sum_of(threads, "wall_ns", "comm", "sleep"), 590e6);
  EXPECT_LT(sum_of(threads, "on_cpu_ns", "comm", "sleep"), 200e6);
}

using TracepointFields = InFolder;

TEST_F(TracepointFields, AreSortKeys) {
  HODO_NEED(tracepoints);
  sh("hodo record -e syscalls:sys_enter_write -e sched:sched_process_exec -- dd if=/dev/zero of=/dev/null bs=123 "
     "count=45 status=none");
  EXPECT_TRUE(contains(sh("hodo report --sort fd,sys_enter_write.count --format csv").out, ",1,123,"));
  EXPECT_TRUE(contains(sh("hodo report --sort filename").out, "/dd"));
  EXPECT_TRUE(contains(attempt("hodo report --sort absent").err, "filename"));
}

}  // namespace
}  // namespace hodo::test
