// Every command under each hardship: it gives its whole result, or fails with a remedy and leaves things as they were.

#include <algorithm>
#include <map>

#include "base/io/files.hpp"
#include "base/text/text.hpp"
#include "cli/every_command.hpp"

namespace hodo::test {
namespace {

class Hardship : public EveryCommand {
 protected:
  using Names = std::vector<std::string>;

  /// Calls `trial` for each invocation, in a new folder where "out" holds an earlier result.
  template <class Trial>
  static void for_each_invocation(Trial trial) {
    for (const auto& invocation : invocations) {
      SCOPED_TRACE(line(invocation, "out"));
      const TempDir folder;
      folder.write("out", "earlier");
      trial(invocation, folder);
    }
  }

  static void expect_refusal(const Result& result, const TempDir& folder, std::string_view cause) {
    EXPECT_EQ(result.status, 1) << result.err;
    EXPECT_TRUE(contains(result.err, cause));
    EXPECT_TRUE(contains(result.err.substr(std::min(result.err.find("hodo: error:"), result.err.size())), "remedy: "));
    expect_untouched(folder);
  }

  static void expect_untouched(const TempDir& folder) {
    EXPECT_EQ(list_folder(folder.path()), Names{"out"});
    EXPECT_EQ(try_read_file(folder / "out"), "earlier");
  }

  static void expect_result(const Result& result, const Invocation& invocation, const TempDir& folder) {
    ASSERT_EQ(result.status, 0) << result.err;
    if (invocation.role == Role::viewer) return expect_untouched(folder);
    EXPECT_EQ(list_folder(folder.path()), (Names{"out", "out.old"}));
    EXPECT_EQ(try_read_file(folder / "out.old"), "earlier");
    if (invocation.role == Role::reader) {
      EXPECT_EQ(try_read_file(folder / "out"), usual_result(invocation));
    }
  }

  /// Under a limit either may happen, but never a result that differs.
  static void expect_result_or_refusal(std::string_view limit, std::string_view cause) {
    for_each_invocation([&](const Invocation& invocation, const TempDir& folder) {
      const auto result = in(folder, fmt::format("{}; {}", limit, line(invocation, "out")));
      result.status == 0 ? expect_result(result, invocation, folder) : expect_refusal(result, folder, cause);
    });
  }

 private:
  static const std::string& usual_result(const Invocation& invocation) {
    static std::map<const Invocation*, std::string> results;
    const auto [entry, is_new] = results.try_emplace(&invocation);
    if (is_new) entry->second = in(TempDir{}, line(invocation, "-")).out;
    return entry->second;
  }
};

TEST_F(Hardship, TheTableHasEveryCommandAndEachHasExamplesThatParse) {
  const TempDir folder;
  const auto overview = in(folder, R"(hodo --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\).*/\1/p')").out;
  const auto commands = split(overview, "\n");
  EXPECT_GE(commands.size(), 16U);
  for (const auto command : commands) {
    SCOPED_TRACE(command);
    // `tables` has no result to write, and `view` is `export` and a browser. They have tests of their own.
    EXPECT_TRUE(command == "tables" || command == "view" ||
                std::ranges::any_of(invocations, [&](const Invocation& known) { return known.command == command; }));
    // With --help, every other flag and its value is still parsed.
    const auto examples = in(folder, fmt::format(R"(set -eo pipefail
        hodo {0} --help | sed '1,/^Examples:/d' | grep -o 'hodo {0}[^|>&]*' | sed 's/^hodo {0}/& --help/; s/)$//' | bash -e)",
                                                 command));
    EXPECT_EQ(examples.status, 0) << examples.err;
    EXPECT_TRUE(contains(examples.out, "Usage:"));
  }
}

TEST_F(Hardship, AnOrdinaryUserWithNoHomeNeedsOnlyAWritableFolder) {
  for_each_invocation([](const Invocation& invocation, const TempDir& folder) {
    if (invocation.role != Role::viewer) {
      const auto script = "trap 'chmod 700 .' EXIT; chmod 500 .; $as_user " + line(invocation, "out");
      expect_refusal(in(folder, script), folder, "Permission denied");
    }
    expect_result(in(folder, "$as_user " + line(invocation, "out")), invocation, folder);
  });
}

TEST_F(Hardship, AClosedPipeIsNoErrorAndAClosedStreamIsOne) {
  for_each_invocation([](const Invocation& invocation, const TempDir& folder) {
    const auto piped = in(folder, "mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; rm pipe; " + line(invocation, "-") + " >&4");
    EXPECT_EQ(piped.status, 141);
    EXPECT_FALSE(contains(piped.err, "error:"));
    expect_refusal(in(folder, line(invocation, "-") + " >&-"), folder, "standard output");
    // A file that took the number of standard error would get the notices.
    if (invocation.role == Role::reader)
      expect_result(in(folder, line(invocation, "out") + " <&- 2>&-"), invocation, folder);
  });
}

TEST_F(Hardship, AReaderThatStopsEarlyStillGetsTheWarningsAndTheGate) {
  const TempDir folder;
  const std::string closed =
      "mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; rm pipe; head -c -9 $in/run.data >cut; "
      "hodo report -i cut >&4";
  EXPECT_TRUE(contains(in(folder, closed).err, "[damaged]"));
  EXPECT_EQ(in(folder, closed + " --strict").status, 3);
}

TEST_F(Hardship, NoRoomLeavesTheEarlierFile) {
  for_each_invocation([](const Invocation& invocation, const TempDir& folder) {
    expect_refusal(in(folder, line(invocation, "/dev/full") + " >/dev/full"), folder, "No space left");
    if (invocation.role == Role::viewer) return;
    const auto limited = fmt::format("set -o pipefail; (ulimit -f 0; {}) 2>&1 | cat >&2", line(invocation, "out"));
    expect_refusal(in(folder, limited), folder, "error: cannot ");
  });
}

TEST_F(Hardship, AFullFileSystemLeavesTheEarlierFileAndAFullTmpdirTheRecording) {
  HODO_NEED(mount_namespace);
  const auto with_full_disk = [](std::string_view command) {
    return fmt::format(R"(export in server work; mkdir full; trap 'rmdir full' EXIT; unshare -rm bash -c '
        mount -t tmpfs -o size=4k none full; echo earlier >full/out; {}; status=$?; head full/*; exit $status')",
                       command);
  };
  for_each_invocation([&](const Invocation& invocation, const TempDir& folder) {
    if (invocation.role == Role::viewer || invocation.arguments.find("$server") != std::string_view::npos) return;
    const auto result = in(folder, with_full_disk(line(invocation, "full/out")));
    expect_refusal(result, folder, "No space left");
    EXPECT_EQ(result.out, "earlier\n");
  });
  const TempDir folder;
  const auto recorded = in(folder, with_full_disk("TMPDIR=full hodo record -z true"));
  EXPECT_EQ(recorded.status, 0);
  EXPECT_TRUE(contains(recorded.err, "[unchecked]"));
  EXPECT_TRUE(contains(in(folder, with_full_disk("TMPDIR=full hodo check")).err, "set TMPDIR"));
  EXPECT_TRUE(contains(in(folder, "hodo check").out, "perf.data: complete"));
}

TEST_F(Hardship, FewDescriptorsNeverChangeAResult) {
  for (const int limit : {8, 16}) expect_result_or_refusal(fmt::format("ulimit -n {}", limit), "ulimit -n");
  EXPECT_TRUE(contains(shell("ulimit -n 5; hodo doctor").err, "cannot start: Too many open files"));
}

TEST_F(Hardship, MoreThreadsThanDescriptorsEndInAMessageNotAHang) {
  const TempDir folder;
  for (const std::string_view mode : {"stat --per-thread -I 10", "record -c 100 --jitter 3"}) {
    const auto result =
        in(folder, fmt::format("ulimit -n 64; timeout -s KILL 120 hodo {} -e page-faults crowd threads 200", mode));
    EXPECT_LE(result.status, 1) << mode;
    EXPECT_TRUE(contains(result.err, "ulimit -n")) << mode;
  }
}

TEST_F(Hardship, LittleMemoryNeverChangesAResult) {
  HODO_NEED(no_sanitizer);
  for (const int kibibytes : {22'000, 31'000, 40'000, 52'000}) {
    SCOPED_TRACE(kibibytes);
    expect_result_or_refusal(fmt::format("ulimit -v {}", kibibytes), "ulimit -v");
  }
  // A file that does not fit is not taken for a damaged one.
  const TempDir folder;
  const auto merged =
      in(folder, "cp $in/run.data large; truncate -s 4G large; ulimit -v 1000000; hodo merge $in/run.data large");
  EXPECT_EQ(merged.status, 1) << merged.err;
  // Few limits run out just as the stack grows, so see that it need not.
  const auto stack =
      shell(R"(ulimit -s 8192 -v 200000; hodo stat -- sh -c 'grep VmStk /proc/$PPID/status' | tr -dc 0-9)");
  EXPECT_GE(std::stoi(stack.out), 1024);
}

TEST_F(Hardship, AnInputThatShrinksIsAnError) {
  const TempDir folder;
  folder.write("out", "earlier");
  // The trace is mapped by the time that the list of mappings is opened.
  const auto result = in(folder, R"(cp $in/trace.pt .; mkfifo maps; trap 'rm maps trace.pt' EXIT
      hodo trace --raw trace.pt --maps maps -o out &
      { : >trace.pt; echo "1000 5 0 $in/code"; } >maps; wait $!)");
  expect_refusal(result, folder, "cut short");
}

constexpr std::pair<std::string_view, int> interrupts[] = {{"INT", 130}, {"TERM", 143}};

TEST_F(Hardship, AnInterruptedReaderLeavesNothingBehind) {
  for_each_invocation([](const Invocation& invocation, const TempDir& folder) {
    if (invocation.role != Role::reader || invocation.arguments.find("$in") == std::string_view::npos) return;
    for (const auto& [signal, status] : interrupts) {
      // Every input is the one FIFO, which the command has opened once the shell has.
      const auto script = fmt::format(R"(in=$(mktemp -d); trap 'rm -r $in' EXIT; mkfifo $in/fifo
          for name in run.data packed.data waits.data counts.json trace.pt maps; do ln -s fifo $in/$name; done
          env --default-signal {} & exec 3>$in/fifo; kill -{} $!; wait $!)",
                                      line(invocation, "out"), signal);
      EXPECT_EQ(in(folder, script).status, status);
      expect_untouched(folder);
    }
  });
}

TEST_F(Hardship, AnInterruptedMeasurementEndsItsCommandAndKeepsItsResult) {
  const TempDir control;
  const auto script = control.write("work", "echo $$ >$0.new; mv $0.new $0.pid; exec sleep 600");
  for_each_invocation([&](const Invocation& invocation, const TempDir& folder) {
    if (!invocation.arguments.ends_with("$work")) return;
    for (const auto& [signal, status] : interrupts) {
      const auto result = in(folder, fmt::format(R"(work='sh {0}'; rm -f {0}.pid; env --default-signal {1} &
          await {0}.pid; kill -{2} $!; wait $!; status=$?; kill -0 $(<{0}.pid) && exit 1; exit $status)",
                                                 script, line(invocation, "out"), signal));
      EXPECT_EQ(result.status, status) << result.err;
      if (invocation.role == Role::viewer) continue;
      EXPECT_NE(read_file(folder / "out"), "earlier");
      if (invocation.role == Role::recorder) {
        EXPECT_TRUE(contains(in(folder, "hodo check -i out").out, "out: complete"));
      }
    }
  });
}

TEST_F(Hardship, ASignalToATracedCommandBeforeItsExecIsDelivered) {
  const TempDir folder;
  // The full pipe holds the recorder between tracing its command and releasing it.
  const auto result = in(folder, R"sh(mkfifo pipe; exec 3<>pipe; dd if=/dev/zero of=pipe bs=4096 oflag=nonblock
      hodo record -e page-faults -c 100 --jitter 3 -o pipe true & hodo=$!
      until child=$(grep -ls "^TracerPid:.$hodo$" /proc/[0-9]*/status | cut -d/ -f3); [[ $child ]]; do
        kill -0 $hodo || exit; sleep 0.01
      done
      kill -TERM $child; cat <&3 >/dev/null & trap 'kill $!' EXIT; wait $hodo)sh");
  EXPECT_EQ(result.status, 143) << result.err;
}

TEST_F(Hardship, ATimelineThatCannotBeWrittenLetsItsCommandTidyUp) {
  const TempDir folder;
  const auto result = in(folder, R"sh(mkfifo pipe; (await ready) <pipe &
      hodo stat -I 5 -o pipe sh -c 'trap "touch tidied; exit" TERM; touch ready; while :; do sleep 0.01; done')sh");
  EXPECT_EQ(result.status, 141) << result.err;
  EXPECT_TRUE(try_read_file(folder / "tidied"));
}

TEST_F(Hardship, AnInterruptedViewGivesTheTerminalBack) {
  HODO_NEED_PROGRAM("script");
  for (const std::string_view view : {"top -e page-faults:u -p $server", "regions top -p $server"}) {
    for (const auto& [signal, status] : interrupts) {
      const TempDir folder;
      folder.write("session", fmt::format(R"sh(before=$(stty -g); env --default-signal hodo {} </dev/tty &
          while [[ $(stty -g) == "$before" ]]; do sleep 0.01; done
          kill -{} $!; wait $! && [[ $(stty -g) == "$before" ]])sh",
                                          view, signal));
      // The FIFO stands for a keyboard on which nothing is typed.
      const auto result = in(folder, "export server; mkfifo keys; script -qec 'bash session' /dev/null <>keys");
      EXPECT_EQ(result.status, 0) << view << result.out;
      EXPECT_TRUE(contains(result.out, "\x1b[?1049l"));
    }
  }
}

TEST_F(Hardship, EachOfThousandsOfThreadsAndProcessesIsCountedOrItsLossIsNamed) {
  struct Case {
    std::string_view mode;
    std::string_view crowd;
    bool attaches;
  };
  constexpr Case cases[] = {{"record -c 1", "threads 2000", false},
                            {"record -c 1", "threads 2000", true},
                            {"record -c 1 --first-period 1 --companion task-clock", "threads 2000", false},
                            {"stat --per-thread", "threads 2000", false},
                            {"record -c 1", "processes 10000", true},
                            {"stat", "processes 10000", false}};
  for (const auto& [mode, crowd, attaches] : cases) {
    SCOPED_TRACE(fmt::format("{} of {}{}", mode, crowd, attaches ? ", attached" : ""));
    const TempDir folder;
    // A command beside -p starts once the events are on, and sets how long they stay on.
    const auto subject =
        attaches ? "-p $! sh -c 'touch go; until [ -e over ]; do sleep 0.02; done'" : fmt::format("crowd {}", crowd);
    const auto start = attaches ? fmt::format("crowd {} go & await ready;", crowd) : "";
    const auto run =
        in(folder, fmt::format("{} hodo {} -e $watched -o out.json {}; status=$?; touch go; wait; exit $status", start,
                               mode, subject));
    if (run.status == 1 && contains(run.err, "raise 'ulimit -n'")) continue;  // Each thread takes one for each CPU.
    ASSERT_EQ(run.status, 0) << run.err;
    const auto json =
        in(folder, mode.starts_with("stat") ? "cat out.json" : "hodo check -i out.json --format json").json();
    const auto seen =
        mode.starts_with("stat") ? json["counts"][0]["value"].to_uint() : json["events"][0]["samples"].to_uint();
    if (contains(run.err, "[lost-samples]") || contains(run.err, "[threads-missed]")) continue;
    EXPECT_EQ(seen, parse_unsigned(split(crowd, " ")[1])) << run.err;
  }
}

}  // namespace
}  // namespace hodo::test
