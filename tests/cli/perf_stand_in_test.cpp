// What perf's users and their tools type.
#include <fmt/core.h>

#include "base/text/text.hpp"
#include "cli/in_folder.hpp"

namespace hodo::test {
namespace {

class AsPerf : public InFolder {
 protected:
  Result perf(const std::string& script) const {  // NOLINT(modernize-use-nodiscard): it checks the status itself.
    return sh("mkdir -p bin; ln -sf $(command -v hodo) bin/perf; PATH=$PWD/bin:$PATH; " + script);
  }
};

TEST_F(AsPerf, NoFlagOfPerfsIsUnknown) {
  HODO_NEED_PROGRAM("perf");
  const std::string reference = reference_perfs().back();
  for (const char* command : {"record", "report", "script", "stat", "annotate", "diff", "top", "list"}) {
    const auto flags =
        sh(fmt::format(
               R"({} {} -h 2>&1 | grep -oE '^ +(-[a-zA-Z], )?--?[-_a-zA-Z0-9]+' | grep -oE -- '-[-_a-zA-Z0-9]+')",
               reference, command))
            .out;
    EXPECT_GT(split(flags, "\n").size(), 5U);
    const auto unknown = attempt(
        fmt::format("for flag in $(echo '{}'); do hodo {} $flag --help --help 2>&1 | grep 'unknown flag' || :; done",
                    flags, command));
    EXPECT_EQ(unknown.out, "") << command;
  }
  EXPECT_TRUE(contains(attempt("hodo report --stats").err, "hodo check"));
  EXPECT_TRUE(contains(attempt("hodo sched timehist").err, "hodo waits"));
  EXPECT_EQ(attempt("hodo diff -o 1 a b").status, 2);
}

TEST_F(AsPerf, PrintsTheSideBandAsPerfDoes) {
  HODO_NEED_PROGRAM("perf");
  sh("hodo record -e cpu-clock:u --switch-events -- sh -c 'sleep 0.01; ls >/dev/null'");
  // perf takes the kernel's own mapping for the idle task's.
  const std::string flags =
      " script -F comm,pid,tid,time --show-mmap-events --show-task-events --show-switch-events | grep PERF_RECORD | "
      "grep -v ' 0.000000: '";
  const std::string ours = sh("hodo" + flags).out;
  EXPECT_TRUE(contains(ours, "PERF_RECORD_MMAP2"));
  EXPECT_TRUE(contains(ours, "PERF_RECORD_SWITCH OUT"));
  EXPECT_EQ(ours, sh(reference_perfs().back() + flags).out);
  EXPECT_EQ(number("hodo script -D | grep -c PERF_RECORD_MMAP2"),
            number("hodo script --show-mmap-events | grep -c PERF_RECORD_MMAP2"));
  EXPECT_EQ(sh("hodo evlist").out, "cpu-clock:u\n");
  EXPECT_TRUE(contains(sh("hodo buildid-list -f").out,
                       sh("readelf -n $(command -v ls) | awk '/Build ID/ {printf \"%s \", $3}'").out));
}

TEST_F(AsPerf, RecordsAsToolsAsk) {
  for (const char* flags :
       {"-F 997 --call-graph dwarf,64000 -g -z=3", "-q '-F 99' -g", "--freq 1000 --event cycles",
        "--call-graph dwarf,8192 --aio -z --sample-cpu", "-vv --timestamp --per-thread --all-user"}) {
    perf(fmt::format("perf record -o perf.data {} true; perf script", flags));
  }
  EXPECT_EQ(perf("perf record -e page-faults/max-stack=2/u -c 1 -o perf.data ls >/dev/null; perf script -F ip "
                 "--no-inline | awk 'NF {n++; if (n > most) most = n; next} {n = 0} END {print most}'")
                .out,
            "2\n");
  EXPECT_TRUE(contains(
      perf("rm perf.data*; perf record -e page-faults:u -c 1 true | perf report --stdio -G --sort overhead,comm").out,
      "true"));
  EXPECT_TRUE(perf("perf version").out.starts_with("perf version 6.12"));
}

TEST_F(AsPerf, CountsAsToolsAsk) {
  EXPECT_TRUE(contains(perf("perf stat --log-fd 3 -e page-faults true 3>&1").out, "page-faults"));
  const JsonValue line = perf("perf stat -j -r 2 -e task-clock true 2>&1 | head -n 1").json();
  EXPECT_GT(parse_double(line["counter-value"].text()), 0);
  EXPECT_EQ(line["unit"].text(), "msec");
  EXPECT_EQ(line["pcnt-running"].to_double(), 100);
  EXPECT_EQ(perf("perf stat -r 2 --pre 'echo a' --post 'echo c' echo b").out, "a\nb\nc\na\nb\nc\n");
  EXPECT_TRUE(contains(perf("perf stat --null -r 2 --table true").err, "Run 2"));
  EXPECT_EQ(
      perf("for i in 1 2; do perf stat -x, -e page-faults --append -o log true; done; grep -c page-faults log").out,
      "2\n");
  EXPECT_EQ(attempt("hodo stat --log-fd 99 true").status, 1);
}

TEST_F(AsPerf, NamesKernelFunctionsInTracepoints) {
  HODO_NEED(tracepoints);
  HODO_NEED(kernel_addresses);
  EXPECT_GT(number("hodo record -e kmem:kmalloc -- ls >/dev/null; hodo script -F trace | grep -c "
                   "'call_site=[a-z_][a-z_0-9.]*+0x'"),
            0);
}

TEST_F(AsPerf, RecordsOneCgroup) {
  HODO_NEED(whole_cpus);
  HODO_NEED(cgroup2);
  const Result result =
      sh(R"(group=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)/hodo-test-$$; mkdir $group; trap 'rmdir $group' EXIT
    hodo record -a -e cpu-clock --cgroup $group -- sh -c "timeout 0.2 sha256sum /dev/zero; echo \$\$ >$group/cgroup.procs; timeout 0.2 md5sum /dev/zero; :"
    hodo report --sort comm)");
  EXPECT_TRUE(contains(result.out, "md5sum"));
  EXPECT_FALSE(contains(result.out, "sha256sum"));
}

}  // namespace
}  // namespace hodo::test
