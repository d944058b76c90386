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
       {"-F 997 --call-graph dwarf,64000 -g -z=3", "-q '-F 99' -g", "--freq 1000 --event cycles", "-e cpu-cycles",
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

TEST_F(AsPerf, LaysOutReportsAsPerfDoes) {
  HODO_NEED_PROGRAM("perf");
  sh("hodo record -e page-faults:u -c 1 -g -- sh -c 'ls; ls; sort </dev/null' >/dev/null");
  // Without the spaces that pad, and the order of equal rows.
  const auto lines = [&](const std::string& program, const char* flags) {
    return sh(fmt::format(
                  R"({} report -i perf.data --stdio --no-inline {} | grep -v '^#' | awk 'NF {{gsub(/ +/, " "); gsub(/^ | $/, ""); gsub(/ ?, ?/, ","); print}}' | sort)",
                  program, flags))
        .out;
  };
  for (const char* flags :
       {"-q --no-children -g none -s comm,dso", "-F overhead,sample,period,comm -s comm --no-children -g none",
        "-n -t , --no-children -g none -s dso", "--hierarchy --no-children -g none -s comm,dso"}) {
    const std::string ours = lines("hodo", flags);
    EXPECT_TRUE(contains(ours, "%"));
    EXPECT_EQ(ours, lines(reference_perfs().back(), flags)) << flags;
  }
  EXPECT_EQ(
      number(
          "hodo report --no-children -s comm -g folded,0,caller,count | awk '/^[0-9]+ / {sum += $1} END {print sum}'"),
      number("hodo script -G -F tid | wc -l"));
}

TEST_F(AsPerf, DrawsCallTreesAsPerfDoes) {
  HODO_NEED_PROGRAM("perf");
  HODO_NEED_PROGRAM("cc");
  sh(R"(cat >tree.c <<'END'
static char pages[1000][4096];
static int used;
void touch(int count) { while (count--) pages[used++][0] = 1; }
void inner(void) { touch(100); }
void left(void) { inner(); touch(300); }
void right(void) { inner(); inner(); }
void _start(void) { __asm__("xor %ebp, %ebp; call run"); }
void run(void) { left(); right(); __asm__("syscall" : : "a"(231), "D"(0)); }
END
cc -O0 -static -nostdlib tree.c -o tree; hodo record -e page-faults:u -c 1 -g ./tree)");
  const auto tree = [&](const std::string& program, const char* flags) {
    return sh(fmt::format("{} report -i perf.data --stdio -q -s dso,sym --percent-limit 1 {} | sed 's/ *$//' | grep .",
                          program, flags))
        .out;
  };
  for (const char* flags : {"--no-children", "--no-children -G", "--no-children -g fractal,1,callee"}) {
    const std::string ours = tree("hodo", flags);
    EXPECT_TRUE(contains(ours, "--inner"));
    EXPECT_EQ(ours, tree(reference_perfs().back(), flags)) << flags;
  }
}

TEST_F(AsPerf, SortsByTimeAndPrintsDeltas) {
  HODO_NEED_PROGRAM("perf");
  sh("hodo record -e page-faults:u -c 1 -- sh -c 'sleep 0.25; ls' >/dev/null");
  const std::string perfs = reference_perfs().back();
  const std::string deltas = " script -i perf.data --deltatime -F tid,time";
  EXPECT_EQ(sh("hodo" + deltas).out, sh(perfs + deltas).out);
  const std::string times = " report -i perf.data --stdio -q -n -s time | awk 'NF {print $3, $2}' | sort";
  EXPECT_GT(split(sh("hodo" + times).out, "\n").size(), 1U);
  EXPECT_EQ(sh("hodo" + times).out, sh(perfs + times).out);
}

TEST_F(AsPerf, AnnotatesInIntelSyntax) {
  HODO_NEED(x86_64);
  sh("hodo record -e cpu-clock:u -- deep_stacks >/dev/null || :");
  sh("hodo annotate | grep -q '%[re][a-z0-9]*, '; hodo annotate -M intel >intel; grep -qE ' [re][a-z0-9]+, ' intel; ! "
     "grep '%[re][a-z]' intel");
}

TEST_F(AsPerf, ReadsTheCountsOfPerfStatRecord) {
  HODO_NEED_PROGRAM("perf");
  const double counted =
      number(reference_perfs().back() +
             " stat record -o counts.data -x, -e page-faults:u ls 2>&1 >/dev/null | grep page-faults");
  EXPECT_GT(counted, 10);
  EXPECT_EQ(number("hodo report -i counts.data --format json | jq '.counts[0].value'"), counted);
}

TEST_F(AsPerf, EachPieceOfASwitchedRecordingStandsAlone) {
  folder_.write(
      "work",
      R"(for piece in 1 2 3; do for i in 1 2 3 4 5; do ls; done; sleep 0.3; kill -USR2 $PPID; sleep 0.2; done)");
  sh("hodo record -e page-faults:u -c 1 --switch-output -o run.data sh work >/dev/null");
  EXPECT_EQ(number("ls run.data.2* | wc -l"), 4);
  EXPECT_EQ(sh("for piece in run.data.2*; do hodo script --strict -i $piece -F comm,tid >text || :; awk '$1 == \"ls\"' "
               "text | sort -u | wc -l; done")
                .out,
            "5\n5\n5\n0\n");
  EXPECT_EQ(sh("hodo script -i $(ls run.data.2* | sed -n 3p) -F comm,ip,dso | grep -c unknown || :").out, "0\n")
      << "the shell's mappings are from before this piece";
  sh("rm run.data*; hodo record -e page-faults:u -c 1 --switch-output --switch-max-files 2 -o run.data sh work "
     ">/dev/null");
  EXPECT_EQ(number("ls run.data.2* | wc -l"), 2);
}

TEST_F(AsPerf, OverwriteKeepsTheNewestAndSaysWhatWentBefore) {
  sh("hodo record -e page-faults:u -c 1 --overwrite -m 64 sh -c 'date; for i in $(seq 400); do ls; done; sort "
     "</dev/null' >/dev/null");
  const Result report = sh("hodo report --sort comm");
  EXPECT_TRUE(contains(report.out, "sort"));
  EXPECT_FALSE(contains(report.out, "date"));
  EXPECT_TRUE(contains(report.err, "[overwritten]"));
}

TEST_F(AsPerf, Perf2boltGetsTheSameProfile) {
  HODO_NEED(x86_64);
  HODO_NEED_PROGRAM("perf2bolt-19");
  HODO_NEED_PROGRAM("perf");
  const std::string convert = "/usr/lib/llvm-19/bin/perf2bolt -nl -p perf.data spin -o ";
  // BOLT refuses programs that were built beside sanitizers.
  sh("echo 'volatile long n; int main() { while (++n < 100000000) {} }' | cc -O1 -xc - -o spin");
  sh("perf record -N --no-bpf-event -e cpu-clock:u -- ./spin");
  perf(convert + "ours");
  sh(convert + "theirs");
  EXPECT_GT(number("wc -l <ours"), 1);
  EXPECT_EQ(sh("sort ours").out, sh("sort theirs").out);
}

TEST_F(AsPerf, ReadsTheIntervalsOfPerfStatRecord) {
  HODO_NEED_PROGRAM("perf");
  const std::string counts = " 2>&1 | awk '/page-faults/ && $2 ~ /^[1-9]/ {print $1, $2}'";
  const std::string expected =
      sh(reference_perfs().back() +
         " stat record -o counts.data -I 100 -e page-faults:u sh -c 'sleep 0.15; ls; sleep 0.1; ls'" + counts)
          .out;
  EXPECT_GT(split(expected, "\n").size(), 1U);
  EXPECT_EQ(perf("perf stat report -i counts.data" + counts).out, expected);
  EXPECT_TRUE(contains(perf("perf stat report -x, -i counts.data").out, ",,page-faults"));
}

TEST_F(AsPerf, StatHasPerfsHeadingAndColumns) {
  const std::string text = perf("perf stat -e task-clock,page-faults true").err;
  EXPECT_TRUE(contains(text, " Performance counter stats for 'true':"));
  EXPECT_TRUE(contains(text, " msec task-clock"));
  EXPECT_TRUE(contains(text, " seconds time elapsed"));
  EXPECT_GT(parse_double(trim(perf("perf stat -e page-faults true 2>&1 | awk '$2 ~ /^page-faults/ {print $1}'").out)),
            10);
}

TEST_F(AsPerf, TheHintForTraceLeavesOurOwnFlagsAlone) {
  EXPECT_TRUE(contains(attempt("hodo trace ls").err, "--probe syscalls"));
  for (const char* flag : {"-s calls", "-S main"})
    EXPECT_TRUE(contains(attempt(fmt::format("hodo trace {} -i absent", flag)).err, "cannot open 'absent'")) << flag;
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
