#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <cstdint>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "support/support.hpp"

namespace hodo::test {

using Counts = std::map<std::string, std::uint64_t>;

/// Runs scripts in a folder of its own, and reads the perf.data that they leave there.
class WithRecording : public ::testing::Test {
 protected:
  void SetUp() override { HODO_NEED(events); }

  /// `$work` is the workload, `await FILE` waits until that exists, and `$as_user` drops root's privileges.
  Result sh(const std::string& script) const {
    return shell(R"sh(work=sampled_workload
      await() { until [[ -e $1 ]]; do sleep 0.01; done; }
      as_user=
      if ((EUID == 0)); then as_user='setpriv --bounding-set=-all --inh-caps=-all'; fi
      )sh" + script,
                 folder_.path());
  }

  [[nodiscard]] JsonValue check() const { return sh("hodo check --format json").json(); }

  /// Samples by the value of one sort key, over all events.
  [[nodiscard]] Counts samples_by(const std::string& key) const {
    Counts counts;
    const auto report = sh("hodo report --no-inline --no-children --format json --sort " + key).json();
    for (const auto& event : report["events"].items()) {
      for (const auto& row : event["rows"].items()) {
        const auto number = row[key].to_uint();
        counts[number ? std::to_string(*number) : row[key].text()] += row["samples"].to_uint().value_or(0);
      }
    }
    return counts;
  }

  /// Each thread's periods of one event, in order.
  [[nodiscard]] std::map<int, std::vector<std::uint64_t>> periods_of(const std::string& event) const {
    std::map<int, std::vector<std::uint64_t>> periods;
    std::istringstream lines{sh("hodo script -F tid,period,event").out};
    int tid = 0;
    std::uint64_t period = 0;
    for (std::string name; lines >> tid >> period >> name;) {
      if (name.starts_with(event)) periods[tid].push_back(period);
    }
    return periods;
  }

  /// Every installed perf must find as many samples, of as much weight, as hodo does.
  void expect_perf_agrees() const {
    const auto ledger = check();
    ASSERT_GT(ledger["samples"].to_uint(), 0U);
    const auto ours = fmt::format("{} {}", *ledger["samples"].to_uint(), *ledger["total_period"].to_uint());
    for (const auto& perf : reference_perfs()) {
      const auto theirs = sh("set -o pipefail; " + perf + R"( script -i perf.data --kallsyms /dev/null -F period |
                              awk 'NF {n++; sum += $1} END {printf "%d %.0f", n, sum}')");
      EXPECT_EQ(theirs.out, ours) << perf << theirs.err;
      EXPECT_EQ(theirs.status, 0) << perf << theirs.err;
    }
  }

  TempDir folder_;
};

}  // namespace hodo::test
