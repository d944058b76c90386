#include "support/support.hpp"

namespace hodo::test {
namespace {

/// A folder with spinner.c, built as "spinner".
class Spinner : public ::testing::Test {
 protected:
  void SetUp() override {
    HODO_NEED(events);
    ok("cp '" + source_path("tests/symbols/programs/spinner.c") +
       "' . && gcc -O2 -g -fno-omit-frame-pointer spinner.c -o spinner");
  }

  [[nodiscard]] Result sh(const std::string& script) const { return shell(script, folder_.path()); }
  Result ok(const std::string& script) const {
    auto result = sh("set -e; " + script);
    EXPECT_EQ(result.status, 0) << script << "\n" << result.err;
    return result;
  }
  void record(const std::string& command = "./spinner") const {
    ok("hodo record -e cpu-clock -g -F 2000 -- " + command);
  }

  /// The self samples of the functions whose names hold `part`.
  [[nodiscard]] std::uint64_t samples_in(std::string_view part, const std::string& report = "hodo report") const {
    const auto json = ok(report + " --sort symbol --no-inline --format json").json();
    std::uint64_t samples = 0;
    for (const auto& row : json["events"][0]["rows"].items()) {
      if (contains(row["symbol"].text(), part)) samples += row["samples"].to_uint().value();
    }
    return samples;
  }

 private:
  TempDir folder_;
};

TEST_F(Spinner, InlinedFramesNeedNoOtherProgram) {
  record();
  EXPECT_TRUE(contains(ok("hodo=$(command -v hodo); PATH= \"$hodo\" script").out, "churn"));
  EXPECT_FALSE(contains(ok("hodo script --no-inline").out, "churn"));
}

TEST_F(Spinner, AReplacedBinaryGivesAWarningAndNoNames) {
  record();
  ok("gcc -O2 -g -Dhot_function=impostor spinner.c -o spinner");
  const auto result = ok("hodo report");
  EXPECT_TRUE(contains(result.err, "rebuilt or replaced"));
  EXPECT_TRUE(contains(result.out, "spinner+0x"));
  EXPECT_FALSE(contains(result.out, "impostor"));
}

TEST_F(Spinner, AnArchiveReportsTheSameAfterARebuild) {
  ok("objcopy --only-keep-debug spinner spinner.debug; strip spinner");
  record();
  const std::string views =
      "for view in 'report --sort dso,symbol,srcline --format csv' script annotate; do hodo $view -i $input; done";
  const auto before = ok("input=perf.data; " + views).out;
  EXPECT_TRUE(contains(before, "The hot line"));
  ok("hodo archive --sources; rm perf.data spinner.debug; echo 'int main(void) {}' >spinner.c; gcc spinner.c -o "
     "spinner");
  EXPECT_EQ(ok("input=perf.data.archive; " + views).out, before);
  EXPECT_EQ(ok("hodo archive -i perf.data.archive -o - --sources | cat >again; input=again; " + views).out, before);
  EXPECT_GT(samples_in("hot_function", "cat again | hodo report -i -"), 0U);
  for (const auto& perf : reference_perfs()) ok(perf + " report --stats -i perf.data.archive | grep SAMPLE");
}

TEST_F(Spinner, DebuginfodIsAskedOnlyOnRequest) {
  if (sh("/sbin/ldconfig -p | grep libdebuginfod.so.1").status != 0) GTEST_SKIP() << "libdebuginfod is not installed";
  record();
  ok("id=$(readelf -n spinner | awk '/Build ID/ { print $3 }'); install -D spinner server/buildid/$id/debuginfo; strip "
     "spinner");
  const std::string report = "DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache hodo report";
  EXPECT_EQ(samples_in("hot_function", report), 0U);
  ok("test ! -e cache");
  EXPECT_GT(samples_in("hot_function", report + " --debuginfod"), 0U);
  const auto unserved = ok("rm -r server cache; " + report + " --debuginfod");
  EXPECT_TRUE(contains(unserved.err, "debuginfod lacks them or failed"));
  EXPECT_FALSE(contains(unserved.err, "use --debuginfod"));
  EXPECT_TRUE(contains(sh("DEBUGINFOD_URLS= hodo report --debuginfod").err, "DEBUGINFOD_URLS"));
}

TEST_F(Spinner, ABinaryIsFoundInTheRootOfALiveContainer) {
  HODO_NEED(mount_namespace);
  ok("mkdir inside");
  // The program spins until it gets a line or its input is closed.
  const auto result = ok(R"sh(cp "$BASH" shell
    export spin='echo; until read -t 0; do :; done'
    coproc { exec unshare -Urm sh -c 'mount -t tmpfs none inside; cp shell inside; exec inside/shell -c "$spin"'; }
    read -r <&"${COPROC[0]}"
    hodo record -e cpu-clock -p "$COPROC_PID" -- sleep 0.5
    hodo report --sort dso,symbol --format csv
    echo >&"${COPROC[1]}")sh");
  EXPECT_TRUE(contains(result.out, "execute_command"));
}

TEST_F(Spinner, AnnotateSharesOutEverySampleOfTheFunction) {
  record();
  const auto json = ok("hodo annotate --format json hot_function").json();
  const auto& function = json["events"][0]["functions"][0];
  EXPECT_EQ(function["samples"].to_uint(), samples_in("hot_function"));
  for (const auto* part : {"lines", "instructions"}) {
    std::uint64_t sum = 0;
    for (const auto& row : function[part].items()) sum += row["samples"].to_uint().value();
    EXPECT_EQ(sum, function["samples"].to_uint()) << part;
  }
  EXPECT_TRUE(contains(function["lines"][0]["source"].text(), "The hot line"));
  EXPECT_TRUE(contains(ok("hodo annotate").out, "(inlined at spinner.c:"));
#ifdef __x86_64__
  const auto expected =
      ok(R"(objdump --disassemble=hot_function --no-show-raw-insn spinner | awk -F: '/^ +[0-9a-f]+:/ { print "0x" $1 }' | tr -d ' ')")
          .out;
  std::string addresses;
  for (const auto& row : function["instructions"].items()) addresses += row["address"].text() + "\n";
  EXPECT_EQ(addresses, expected);
#endif
}

TEST_F(Spinner, AnnotateSaysWhatItLacks) {
  record();
  const auto misspelt = sh("hodo annotate hot_functoin");
  EXPECT_EQ(misspelt.status, 1);
  EXPECT_TRUE(contains(misspelt.err, "did you mean 'hot_function'"));
  EXPECT_TRUE(contains(ok("touch -d tomorrow spinner.c; hodo annotate").err, "source-changed"));
  EXPECT_TRUE(contains(ok("strip -g spinner; hodo annotate").err, "no-source-lines"));
}

#ifdef __x86_64__
TEST_F(Spinner, GeneratedFunctionsAtOneAddressEachGetTheirOwnSamples) {
  record("./spinner jit");
  const auto names = ok("hodo script -G -F ip,sym | grep -oE 'earlier|later__' | uniq").out;
  EXPECT_EQ(names, "earlier\nlater__\n");
  EXPECT_TRUE(contains(ok("hodo annotate earlier").out, "dec %ecx"));
  ok("hodo archive; mkdir moved; mv jit-*.dump moved");
  EXPECT_EQ(samples_in("earlier"), 0U);
  EXPECT_GT(samples_in("earlier", "hodo report --jit-dir moved"), 0U);
  EXPECT_GT(samples_in("earlier", "hodo report -i perf.data.archive"), 0U);
}
#endif

TEST_F(Spinner, NodeFunctionsAreNamedFromEitherKindOfFile) {
  HODO_NEED_PROGRAM("node");
  ok("echo 'function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2) } console.log(process.pid, "
     "fibonacci(34))' >f.js");
  record("node --perf-prof f.js");
  EXPECT_GT(samples_in("fibonacci"), 0U);
  record("node --perf-basic-prof f.js >said; read -r pid _ <said; mv /tmp/perf-$pid.map .");
  EXPECT_GT(samples_in("fibonacci", "hodo report --jit-dir ."), 0U);
}

}  // namespace
}  // namespace hodo::test
