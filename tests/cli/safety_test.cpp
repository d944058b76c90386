// No command destroys a user's file, reads the wrong one, or gives away what is private.
#include <fmt/format.h>

#include "base/io/files.hpp"
#include "cli/in_folder.hpp"

namespace hodo::test {
namespace {

class Safety : public InFolder {
 protected:
  void SetUp() override {
    InFolder::SetUp();
    if (!IsSkipped()) sh("hodo record -e page-faults:u -c 1 -- true --password=SECRET");
  }

  [[nodiscard]] std::string mode_of(std::string_view file) const { return sh(fmt::format("stat -c %a {}", file)).out; }
};

TEST_F(Safety, NoOutputReplacesAnInput) {
  sh("cp perf.data run; cp run kept.old; echo earlier >kept; ln -s run link; mkdir runs; cp run runs/1; cp /bin/true "
     "program");
  const std::string before = sh("cksum run kept* runs/* perf.data program").out;
  for (const char* line :
       {"report -i run -o run", "script -i link -o ./run", "export -i run --to html -o link", "check -o perf.data",
        "report -i - -o run <run", "archive -i run -o run", "report -i kept.old -o kept", "diff run perf.data -o run",
        "diff run run --flamegraph run", "diff run run --flamegraph new -o ./new", "diff -o perf.data",
        "merge runs -o runs/1", "report --kallsyms kept -o kept", "record -o program ./program",
        "stat -o program ./program"}) {
    const auto refused = attempt(fmt::format("hodo {}", line));
    EXPECT_EQ(refused.status, 2) << line;
    EXPECT_TRUE(contains(refused.err, "will not write")) << line;
  }
  EXPECT_EQ(sh("cksum run kept* runs/* perf.data program").out, before);
}

TEST_F(Safety, ARecordingThatIsBeingWrittenKeepsItsName) {
  const auto result = sh(R"(mkfifo go; hodo record -o run -- sh -c 'echo >started; read -r line <go' &
      await started
      hodo record -o run -- touch ran || echo $?
      hodo report -o run || echo $?
      echo >go; wait $!; test ! -e ran -a ! -e run.old; hodo check -i run --format json | jq .complete)");
  EXPECT_EQ(result.out, "1\n1\ntrue\n");
  EXPECT_TRUE(contains(result.err, "another run is still writing it"));
}

TEST_F(Safety, ResultsThatOverlapInTimeAreAllKept) {
  sh(R"(echo earlier >out.json
      for run in 1 2 3 4; do
        hodo stat -e page-faults -o out.json -- sh -c 'echo >$0; until [ -e go ]; do sleep 0.01; done' $run &
        await $run
      done
      touch go; wait)");
  EXPECT_EQ(read_file(folder_ / "out.json.old"), "earlier\n");
  EXPECT_EQ(sh("jq -r '.command[3]' out.json out.json.*.old | sort").out, "1\n2\n3\n4\n");
}

TEST_F(Safety, ExportsHaveArgumentsOnlyWhenAsked) {
  sh("hodo stat -e page-faults -o counts.json -- true --password=SECRET; hodo record -o bare sh -c true -- SECRET");
  for (const char* flags :
       {"--to html", "--to html -i bare", "--to html -i counts.json", "--to openmetrics -i counts.json"}) {
    EXPECT_FALSE(contains(sh(fmt::format("hodo export {}", flags)).out, "SECRET")) << flags;
    EXPECT_TRUE(contains(sh(fmt::format("hodo export {} --with-arguments", flags)).out, "SECRET")) << flags;
  }
  for (const char* format : {"folded", "flamegraph", "perfetto", "pprof | zcat"})
    EXPECT_FALSE(contains(sh(fmt::format("hodo export --to {}", format)).out, "SECRET")) << format;
}

TEST_F(Safety, ARewrittenFileKeepsItsMode) {
  sh("umask 022; hodo report -o new; echo old | tee narrow >wide; chmod 600 narrow; chmod 664 wide");
  sh("umask 022; hodo report -o narrow; hodo export --to html -o wide");
  EXPECT_EQ(mode_of("new narrow wide"), "644\n600\n664\n");
}

TEST_F(Safety, OutputWithKernelAddressesIsPrivate) {
  HODO_NEED(kernel_events);
  sh("hodo record -g -e context-switches -c 1 -- sleep 0.01");
  for (const char* line : {"script", "annotate", "export --to pprof", "export --to perfetto", "archive"}) {
    sh(fmt::format("umask 022; echo old >out; chmod 644 out; hodo {} -o out", line));
    EXPECT_EQ(mode_of("out"), "600\n") << line;
  }
}

TEST_F(Safety, OutputWithUnnamedKernelCodeOrPointerFieldsIsPrivate) {
  HODO_NEED(tracepoints);
  HODO_NEED(kernel_addresses);
  sh("hodo record -g --off-cpu -e kmem:kmalloc --probe syscalls -- sleep 0.01; head -n 3 /proc/kallsyms >few");
  for (const char* line : {"report --sort call_site -g none", "report --sort ptr -g none", "report --kallsyms few",
                           "report -g folded --kallsyms few", "diff perf.data perf.data --kallsyms few",
                           "merge perf.data --kallsyms few", "waits --kallsyms few", "slow --kallsyms few"}) {
    sh(fmt::format("umask 022; rm -f out; hodo {} -o out", line));
    EXPECT_EQ(mode_of("out"), "600\n") << line;
  }
  EXPECT_TRUE(contains(sh("hodo report --sort call_site -g none").out, "0xffff"));
}

TEST_F(Safety, ARecordingThatIsPipedInWinsOverAnOlderFile) {
  const auto command_in = [&](std::string_view line) {
    return sh(fmt::format("{} --sort comm --format json | jq -r '.events[0].rows[0].comm'", line)).out;
  };
  sh("hodo record -e page-faults:u -c 1 -o other -- sleep 0");
  EXPECT_EQ(command_in("hodo record -e page-faults:u -c 1 -o - -- sleep 0 | hodo report"), "sleep\n");
  EXPECT_EQ(command_in("(sleep 0.3; cat other) | hodo report"), "sleep\n");
  EXPECT_EQ(command_in("hodo report <other"), "sleep\n");
  EXPECT_EQ(command_in("cat other | hodo report -i perf.data"), "true\n");
  EXPECT_EQ(command_in("mkfifo idle; exec 3<>idle; timeout 20 hodo report <&3"), "true\n");
  EXPECT_EQ(sh("seq 3 | while read -r line; do hodo check >/dev/null; echo $line; done").out, "1\n2\n3\n");
}

TEST_F(Safety, NamesStayTextForSpreadsheetsTerminalsAndFlameGraphScripts) {
  sh(R"(for name in =1+2 $'e\e[31m\xc2\x9b' '# pool 12' a,b; do cp /bin/true "./$name"; done
        all='./=1+2; ./e?\[*; "./# pool 12"; ./a,b'
        hodo record -e page-faults:u -c 1 -- sh -c "$all"
        hodo stat -e page-faults --per-thread -o counts.json -- sh -c "$all")");
  for (const char* line : {"report --format csv", "report --format json", "report", "script", "export --to folded",
                           "export --to flamegraph", "export --to html", "check", "check --format csv",
                           "export -i counts.json --to openmetrics", "merge counts.json --per-rank --format csv"}) {
    const std::string text = sh(fmt::format("hodo {}", line)).out;
    EXPECT_FALSE(contains(text, "\x1b")) << line;
    EXPECT_FALSE(contains(text, "\xc2\x9b")) << line;
  }
  EXPECT_TRUE(contains(sh("hodo report --sort comm --format csv").out, ",'=1+2,"));
  EXPECT_TRUE(contains(sh("hodo export --to folded").out, "\n_# pool_12;"));
  EXPECT_EQ(sh("hodo report --comms a,b --sort comm --format json | jq -r '.events[0].rows[].comm'").out, "a,b\n");
}

}  // namespace
}  // namespace hodo::test
