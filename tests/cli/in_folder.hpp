#pragma once

#include "support/support.hpp"

namespace hodo::test {

/// Runs shell scripts in a folder of its own. They end at the first command that fails.
class InFolder : public ::testing::Test {
 protected:
  void SetUp() override { HODO_NEED(events); }

  [[nodiscard]] Result attempt(const std::string& script) const {
    return shell(R"(set -e; await() { timeout 20 sh -c 'until [ -s "$0" ]; do sleep 0.01; done' "$1"; }
                 )" + script,
                 folder_.path());
  }
  Result sh(const std::string& script) const {  // NOLINT(modernize-use-nodiscard): it checks the status itself.
    Result result = attempt(script);
    EXPECT_EQ(result.status, 0) << script << '\n' << result.out << result.err;
    return result;
  }
  [[nodiscard]] double number(const std::string& script) const { return std::strtod(sh(script).out.c_str(), nullptr); }

  TempDir folder_;
};

}  // namespace hodo::test
