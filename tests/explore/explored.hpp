#pragma once

#include <fmt/core.h>

#include <map>

#include "cli/in_folder.hpp"

namespace hodo::test {

/// Has a recording of a server with samples, waits and calls, which all of a run's tests share.
class Explored : public InFolder {
 protected:
  void SetUp() override {
    InFolder::SetUp();
    HODO_NEED(x86_64);
    HODO_NEED(tracepoints);
    static const TempDir shared;
    static const Result made = shell("hodo record --off-cpu --probe handle_request -- stalling_server", shared.path());
    ASSERT_EQ(made.status, 0) << made.err;
    sh("cp " + shared / "perf.data" + " .");
  }

  [[nodiscard]] JsonValue view(const std::string& words) const { return sh("hodo " + words + " --format json").json(); }

  using Sums = std::map<std::string, double>;
  /// The rows' `value`, summed by their `key`. Those of 0 are left out.
  [[nodiscard]] static Sums sums(const JsonValue& rows, std::string_view key, std::string_view value) {
    Sums all;
    for (const JsonValue& row : rows.items()) all[row[key].text()] += row[value].to_double().value_or(0);
    std::erase_if(all, [](const auto& entry) { return entry.second == 0; });
    return all;
  }
  [[nodiscard]] Sums reported(const std::string& flags) const {
    return sums(view("report --sort symbol " + flags)["events"][0]["rows"], "symbol", "period");
  }
};

}  // namespace hodo::test
