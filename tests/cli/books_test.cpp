// What samples and counters miss is measured another way, and shown.
#include <fmt/format.h>

#include "base/core/bytes.hpp"
#include "base/io/files.hpp"
#include "cli/in_folder.hpp"
#include "perfdata/format.hpp"

namespace hodo::test {
namespace {

class Books : public InFolder {
 protected:
  [[nodiscard]] JsonValue book() const { return sh("hodo check --format json").json()["books"][0]; }

  /// The sum of the report's rows that have these values.
  [[nodiscard]] double period_of(std::string_view comm, std::string_view symbol, const std::string& flags = "") const {
    const JsonValue report = sh("hodo report --format json --sort comm,symbol " + flags).json();
    double period = 0;
    for (const JsonValue& row : report["events"][0]["rows"].items()) {
      if ((comm.empty() || row["comm"].text() == comm) && (symbol.empty() || row["symbol"].text() == symbol))
        period += static_cast<double>(row["period"].to_uint().value());
    }
    return period;
  }

  /// Turns every other sample into a record that means nothing, which no warning knows of.
  void remove_half_of_the_samples() const {
    std::string file = read_file(folder_ / "perf.data");
    const auto data = load<perfdata::FileHeader>(to_bytes(file).data()).data;
    for (std::size_t at = data.offset, samples = 0; at < data.offset + data.size;) {
      auto header = load<perf_event_header>(to_bytes(file).data() + at);
      if (header.type == PERF_RECORD_SAMPLE && ++samples % 2 == 0) header.type = perfdata::record_type::finished_init;
      file.replace(at, sizeof header, as_text(bytes_of(header)));
      at += header.size;
    }
    folder_.write("perf.data", file);
  }

  /// Copies of the programs that another user may run; that of the workload cannot be read.
  static constexpr std::string_view as_nobody = R"(chmod 777 .; cp $(command -v hodo short_lives) .
      chmod 711 short_lives; setpriv --reuid 65534 --regid 65534 --clear-groups )";
};

TEST_F(Books, BalanceExactlyWhereEveryEventIsSampled) {
  sh("hodo record --strict -e page-faults:u -c 1 -m 8M -- short_lives faults");
  const JsonValue kept = book();
  EXPECT_GT(kept["measured"].to_uint(), 40'000U);
  EXPECT_EQ(kept["measured"].to_uint(), kept["sampled"].to_uint());
  EXPECT_EQ(period_of("", "[unsampled]"), 0);
}

TEST_F(Books, ShowSamplesThatWereRemovedWithoutATrace) {
  sh("hodo record -e page-faults:u -c 1 -m 8M -- short_lives faults");
  const double whole = period_of("", "");
  remove_half_of_the_samples();

  EXPECT_EQ(attempt("hodo check --strict").status, 3);
  EXPECT_EQ(period_of("", ""), whole);
  EXPECT_NEAR(period_of("", "[unsampled]"), whole / 2, 1);
  EXPECT_NEAR(period_of("brief", "[unsampled]"), 10'000, 500);
  EXPECT_NEAR(period_of("", "", "--samples-only"), whole / 2, 1);
  for (const char* view : {"export --to folded | grep -v '^#' | awk '/unsampled/ { sum += $NF } END { print sum }'",
                           "script -F period,ip,sym | awk '/unsampled/ { sum += $1 } END { print sum }'",
                           "report --sort symbol --format csv | awk -F, '/unsampled/ { print $4 }'",
                           "merge perf.data --format json | jq '.events[0].rows[0].period'"}) {
    EXPECT_NEAR(number(fmt::format("hodo {}", view)), whole / 2, 1) << view;
  }
  for (const char* view : {"export --to html", "export --to flamegraph", "export --to pprof | zcat",
                           "export --to perfetto", "diff perf.data perf.data", "check"}) {
    EXPECT_TRUE(contains(sh(fmt::format("hodo {} 2>&1", view)).out, "[unsampled]")) << view;
  }
}

TEST_F(Books, GiveEachCommandOfAThreadItsOwnPart) {
  sh(R"(cp $(command -v short_lives) later
        hodo record -e page-faults:u -c 1 -m 16M -- bash -c 'printf -v text %30000000s; exec ./later spin 1')");
  const double earlier = period_of("bash", "");
  const double later = period_of("later", "");
  remove_half_of_the_samples();
  EXPECT_NEAR(period_of("bash", ""), earlier, 10);
  EXPECT_NEAR(period_of("later", ""), later, 10);
  EXPECT_EQ(number(R"(hodo check --format json | jq '.books[0].commands[] | select(.comm == "bash").measured')"),
            period_of("bash", ""));
}

TEST_F(Books, GiveThreadsThatEndBeforeASampleTheirShare) {
  const auto recorded = sh("hodo record -e page-faults:u -c 1000 -- short_lives faults");
  EXPECT_TRUE(contains(recorded.err, "--short-threads"));
  EXPECT_NEAR(period_of("brief", ""), 20'000, 3000);
  EXPECT_NEAR(period_of("", "in_long_thread") / period_of("", ""), 0.5, 0.07);
  EXPECT_TRUE(contains(sh("hodo top -e page-faults:u -c 1000 -- short_lives faults").out, "[unsampled]"));
}

TEST_F(Books, ShortThreadsCanBeNamed) {
  HODO_NEED(whole_cpus);
  sh("short_lives spin 400 & hodo record --short-threads -e page-faults:u -c 100 -- short_lives faults; wait");
  EXPECT_NEAR(period_of("brief", "in_short_threads"), 20'000, 4000);
  EXPECT_EQ(number("hodo script -F pid | sort -u | wc -l"), 1) << "other programs' samples are dropped";
}

TEST_F(Books, ALostClockIsNotBlamedOnAnEmptyBuffer) {
  EXPECT_FALSE(contains(sh("hodo record -e cpu-clock:u -F max -m 4M -- short_lives spin 100").err, "buffer was full"));
}

TEST_F(Books, DetachedCountersGiveAnEstimateAndARowOfTheirOwn) {
  HODO_NEED(other_user);
  HODO_NEED(paranoid_two);
  HODO_NEED_PROGRAM("setpriv");
  const JsonValue counts =
      sh(fmt::format("{}./hodo stat -e task-clock --format json -o - -- sh -c './short_lives spin 200; :'", as_nobody))
          .json();
  EXPECT_EQ(counts["counts"][0]["status"].text(), "estimated");
  EXPECT_GT(counts["counts"][0]["value"].to_uint(), 190'000'000U);

  const auto recorded = sh(fmt::format("{}./hodo record -- sh -c './short_lives spin 200; :'", as_nobody));
  EXPECT_TRUE(contains(recorded.err, "[counters-detached]"));
  EXPECT_GT(period_of("short_lives", ""), 180e6);
}

TEST_F(Books, DetachedCountersAreFoundWithADelayAndWithoutInheritance) {
  HODO_NEED(other_user);
  HODO_NEED(paranoid_two);
  HODO_NEED_PROGRAM("setpriv");
  for (const char* line :
       {"stat -i -- ./short_lives spin 200", "stat -D 1 -- sh -c 'sleep 0.3; ./short_lives spin 200; :'",
        "record -D 1 -- sh -c 'sleep 0.3; ./short_lives spin 200; :'"}) {
    EXPECT_TRUE(contains(sh(fmt::format("{}./hodo {}", as_nobody, line)).err, "[counters-detached]")) << line;
  }
}

TEST_F(Books, ShortThreadsAreNotTakenForTheKernel) {
  for (const char* flags : {"", "-D 1"}) {
    sh(fmt::format("hodo record -e cpu-clock:u -c 1000000 {} -- sh -c 'sleep 0.2; short_lives threads'", flags));
    EXPECT_GT(period_of("brief", "[unsampled]"), 0) << flags;
    EXPECT_EQ(period_of("brief", "[unsampled: kernel]"), 0) << flags;
  }
}

TEST_F(Books, ThreadsThatComeAndGoAreNotTakenForDetachedCounters) {
  EXPECT_FALSE(contains(sh("hodo stat --per-thread -- short_lives threads").err, "counters-detached"));
}

TEST_F(Books, WakingIsNotTakenForDetachedCounters) {
  // Without the count of switches, as for an ordinary user, they are the kernel's figure.
  for (const char* events : {"task-clock", "task-clock,context-switches,page-faults"}) {
    for (const char* line :
         {"hodo stat -e $e -- short_lives doze 30", "hodo stat -e $e -- short_lives doze 60 populate",
          "hodo stat -e $e -D 1 -- short_lives doze 120", "hodo stat -e $e -i -- short_lives doze 120",
          "hodo stat -e $e --duration 600ms -- sh -c 'short_lives doze 60; short_lives doze 9999'",
          "short_lives doze 150 & hodo stat -e $e -p $!"}) {
      EXPECT_FALSE(contains(sh(fmt::format("e={}; {}", events, line)).err, "counters-detached")) << events << line;
    }
  }
}

TEST_F(Books, ADetachedProgramCannotHideBehindItsOwnOrAnothersWaking) {
  HODO_NEED(other_user);
  HODO_NEED(paranoid_two);
  HODO_NEED_PROGRAM("setpriv");
  sh("cp $(command -v hodo) .; cp $(command -v short_lives) open; chmod 777 .");
  // Root counts the switches and the kernel's faults too, and an ordinary user does not.
  const std::pair<std::string_view, std::string_view> runs[] = {
      {"", "./open spin 100; setpriv --euid 65534 ./open doze 200"},
      {"", "./open doze 300; setpriv --euid 65534 ./open spin 450"},
      {as_nobody, "./open spin 20; ./short_lives doze 200"},
      {as_nobody, "./open doze 300; ./short_lives spin 800"}};
  for (const auto& [user, script] : runs) {
    EXPECT_TRUE(contains(sh(fmt::format("{}./hodo stat -- sh -c '{}; :'", user, script)).err, "[counters-detached]"))
        << script;
  }
}

TEST_F(Books, ADetachedChildIsFoundBesideEarlierOnes) {
  HODO_NEED(other_user);
  HODO_NEED(paranoid_two);
  HODO_NEED_PROGRAM("setpriv");
  const auto attached = sh(fmt::format(R"(mkfifo -m 666 go over
      cat >parent <<<'cat over & : >ready; read -r line <go; ./short_lives spin 600; : >over; wait'
      {}sh -c 'sh parent & until [ -e ready ]; do sleep 0.01; done
               ./hodo stat -e task-clock -p $! -- sh -c "sleep 0.02; echo >go; cat over"')",
                                       as_nobody));
  EXPECT_TRUE(contains(attached.err, "[counters-detached]"));
}

TEST_F(Books, ChildrenThatOutliveTheCommandAreNamedOrAwaited) {
  for (const std::string_view command : {"stat -e page-faults:u -o out.json", "record -e page-faults:u -c 1 -m 8M"}) {
    const auto outlived =
        sh(fmt::format(R"(rm -f child; hodo {} -- sh -c 'sh -c "echo \$\$ >child; exec sleep 30" >&- 2>&- &
        until [ -s child ]; do sleep 0.01; done'; kill $(<child); cat child)",
                       command));
    EXPECT_TRUE(contains(outlived.err, "[children-running]"));
    EXPECT_TRUE(contains(outlived.err, fmt::format("({})", std::stoi(outlived.out))));
    const auto awaited =
        sh(fmt::format("hodo {} --wait-children -- sh -c '(sleep 0.1; short_lives faults) &'", command));
    EXPECT_FALSE(contains(awaited.err, "children-running"));
  }
  EXPECT_GT(number("jq .counts[0].value out.json"), 40'000);
  EXPECT_EQ(period_of("", "in_long_thread"), 20'000);
}

TEST_F(Books, AttachingNamesOrTakesTheChildrenThatAreThere) {
  const auto attach = [&](std::string_view flags) {
    return sh(fmt::format(R"(rm -f child go over; mkfifo go
        sh -c '(echo >child; read -r line <go; exec short_lives faults); echo >over' &
        await child
        hodo record -e page-faults:u -c 1 -m 8M {} -p $! -- sh -c 'echo >go; until [ -e over ]; do sleep 0.01; done')",
                          flags));
  };
  EXPECT_TRUE(contains(attach("").err, "[children-left-out]"));
  EXPECT_FALSE(contains(attach("--with-children").err, "[children-left-out]"));
  EXPECT_EQ(period_of("", "in_long_thread"), 20'000);
}

TEST_F(Books, TheEndOfADurationEndsTheWholePipeline) {
  for (const char* command : {"stat", "record", "top"}) {
    sh(fmt::format(R"(rm -f child; hodo {} --duration 500ms -- sh -c 'sh -c "echo \$\$ >child; exec sleep 30" | cat'
                      test -s child && ! kill -0 $(<child))",
                   command));
  }
}

TEST_F(Books, NoGatePassesARunThatLacksPartOfItself) {
  sh(R"(hodo record -e page-faults:u -c 1 -m 8M -o old -- short_lives faults
        head -c $(($(stat -c %s old) / 2)) old >cut
        hodo record -e page-faults:u -c 1 -m 1 -o lossy -- sh -c 'kill -STOP $PPID; short_lives faults; kill -CONT $PPID'
        hodo record -e page-faults:u -c 1 --duration 100ms -o stopped -- sleep 30
        hodo diff --fail-above 20 old old; hodo diff --fail-above 20 stopped stopped)");
  for (const char* run : {"cut", "lossy", "stopped"}) {
    const auto compared = attempt(fmt::format("hodo diff --fail-above 20 --format json old {}", run));
    EXPECT_EQ(compared.status, 3) << run;
    const JsonValue json = compared.json();
    EXPECT_FALSE(json["gate"]["cannot_judge"].is_null()) << run;
    for (const JsonValue& row : json["rows"].items()) {
      if (row["change"].to_double() < 0) {
        EXPECT_EQ(row["significant"].to_bool(), false) << row["name"].text();
      }
    }
  }
}

TEST_F(Books, AFilterByFunctionHidesNoWaitFromTheGate) {
  sh("hodo record --off-cpu -o old -- sh -c 'short_lives spin 50; sleep 0.01'");
  sh("hodo record --off-cpu -o new -- sh -c 'short_lives spin 50; sleep 1.5'");
  const auto compared = attempt("hodo diff --fail-above 200 -e off-cpu --dsos short_lives old new");
  EXPECT_EQ(compared.status, 3) << compared.out;
  EXPECT_TRUE(contains(compared.err, "[waiting]"));
}

TEST_F(Books, TwoEventsOfOneNameAreToldApart) {
  sh("hodo record -e page-faults/name=faults,period=1/u -e cpu-clock/name=faults/u -m 8M -- short_lives faults");
  EXPECT_EQ(sh("hodo report -e 'faults#2' --format json | jq -c '[.events[] | .name, .unit]'").out,
            "[\"faults#2\",\"ns\"]\n");
  EXPECT_EQ(sh("hodo diff perf.data perf.data --format json | jq -c '[.totals[].change]'").out, "[0,0]\n");
}

}  // namespace
}  // namespace hodo::test
