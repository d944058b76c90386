// A line for every command and main mode, and the files and the process that those need.
#pragma once

#include <fmt/format.h>

#include <csignal>
#include <memory>

#include "support/support.hpp"

namespace hodo::test {

enum class Role {
  reader,    ///< The same input gives the same bytes.
  measurer,  ///< Writes one result, at the end.
  recorder,  ///< Writes in place, so that a part survives it.
  viewer,    ///< Has no -o.
};

struct Invocation {
  std::string_view command;
  Role role;
  std::string_view arguments{};
};

/// `$in` is the folder of inputs, `$server` a marked program that is running, and `$work` a command to measure.
inline constexpr Invocation invocations[] = {
    {"annotate", Role::reader, "-i $in/run.data"},
    {"archive", Role::reader, "-i $in/run.data"},
    {"buildid-list", Role::reader, "-i $in/run.data"},
    {"evlist", Role::reader, "-i $in/run.data"},
    {"check", Role::reader, "-i $in/run.data"},
    {"diff", Role::reader, "$in/run.data $in/packed.data"},
    {"diff", Role::reader, "$in/counts.json $in/counts.json"},
    {"export", Role::reader, "-i $in/run.data --to firefox"},
    {"export", Role::reader, "-i $in/run.data --to flamegraph"},
    {"export", Role::reader, "-i $in/run.data --to folded"},
    {"export", Role::reader, "-i $in/run.data --to html"},
    {"export", Role::reader, "-i $in/run.data --to perfetto"},
    {"export", Role::reader, "-i $in/run.data --to pprof"},
    {"export", Role::reader, "-i $in/run.data --to sqlite"},
    {"export", Role::reader, "-i $in/counts.json --to openmetrics"},
    {"list", Role::reader, "sw"},
    {"manual", Role::reader, "--completion bash"},
    {"merge", Role::reader, "$in/counts.json"},
    {"merge", Role::reader, "$in/run.data"},
    {"query", Role::reader, R"(-i $in/run.data "SELECT * FROM samples")"},
    {"report", Role::reader, "-i $in/packed.data"},
    {"script", Role::reader, "-i $in/run.data"},
    {"slow", Role::reader, "-i $in/waits.data"},
    {"waits", Role::reader, "-i $in/waits.data"},
    {"trace", Role::reader, "--raw $in/trace.pt --maps $in/maps"},
    {"doctor", Role::measurer},
    {"topology", Role::measurer},
    {"regions", Role::measurer, "start -p $server -e task-clock --timeout 5ms --wait"},
    {"stat", Role::measurer, "$work"},
    {"stat", Role::measurer, "-r 2 -e page-faults $work"},
    {"stat", Role::measurer, "--regions $work"},
    {"stat", Role::measurer, "--per-thread $work"},
    {"stat", Role::measurer, "--per-thread -I 10 --format csv $work"},
    {"stat", Role::measurer, "-p $server --duration 5ms"},
    {"record", Role::recorder, "-e page-faults:u -c 1000 $work"},
    {"record", Role::recorder, "-e page-faults:u -c 1000 -z --unwind $work"},
    {"record", Role::recorder, "-e page-faults:u -c 1000 --jitter 3 $work"},
    {"record", Role::recorder, "-e page-faults:u -c 1000 -p $server --duration 5ms"},
    {"regions", Role::viewer, "top -p $server -e task-clock -n 1 -d 5ms"},
    {"top", Role::viewer, "-e page-faults:u -c 1000 $work"},
};

class EveryCommand : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    inputs_ = std::make_unique<TempDir>();
    made_ = shell(std::string{prelude} + R"sh(set -e
      hodo record -e $watched -c 1 -o run.data crowd threads 3
      hodo record -e $watched -c 1 -z -o packed.data crowd threads 3
      hodo stat -e page-faults -o counts.json true
      $as_user hodo record --off-cpu -o waits.data marked_stalls
      printf '\2\202%.0s' {1..8} >trace.pt; printf '\2\43\231\1\61\0\20\14\1' >>trace.pt
      printf '\220\165\375\17\5' >code; echo '1000 5 0 code' >maps
      $as_user live_control 600 >started &
      until [[ -s started ]]; do sleep 0.01; done
      echo $!)sh",
                  inputs_->path());
  }

  static void TearDownTestSuite() {
    if (made_.status == 0) ::kill(std::stoi(made_.out), SIGKILL);
    inputs_.reset();
  }

  void SetUp() override {
    HODO_NEED(breakpoints);
    ASSERT_EQ(made_.status, 0) << made_.err;
  }

  /// Runs in `folder`, with the variables that `invocations` use.
  static Result in(const TempDir& folder, std::string_view script) {
    return shell(fmt::format("{}in={} server={}\nwork=${{work-true}}\n{}", prelude, inputs_->path(), made_.out, script),
                 folder.path());
  }

  /// The command, with its result going to `output`; a viewer's goes to standard output.
  static std::string line(const Invocation& invocation, std::string_view output) {
    return fmt::format("hodo {} {} {}", invocation.command,
                       invocation.role == Role::viewer ? "" : fmt::format("-o {}", output), invocation.arguments);
  }

 private:
  static constexpr std::string_view prelude = R"sh(watched=mem:$(crowd):w:u
      await() { until [[ -e $1 ]]; do sleep 0.01; done; }
      as_user="env -i PATH=$PATH"
      if ((EUID == 0)); then as_user+=' setpriv --bounding-set=-all --inh-caps=-all'; fi
      )sh";

  static inline std::unique_ptr<TempDir> inputs_;
  static inline Result made_;
};

}  // namespace hodo::test
