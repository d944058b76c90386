#pragma once

#include <fmt/core.h>

#include "cli/in_folder.hpp"

namespace hodo::test {

enum class Who : std::uint8_t { root, user };

/// Root has tracepoints and uprobes. An ordinary user has neither, and must get the same answers.
class AsRootAndUser : public InFolder, public ::testing::WithParamInterface<Who> {
 protected:
  void SetUp() override {
    InFolder::SetUp();
    HODO_NEED(x86_64);
    HODO_NEED(tracepoints);
    if (is_root()) return;
    HODO_NEED(other_user);
    HODO_NEED(paranoid_two);
    HODO_NEED(breakpoints);
    HODO_NEED(ptrace);
    HODO_NEED_PROGRAM("setpriv");
    sh("mkdir bin; for p in hodo stalling_server probed_calls restless_threads; do cp $(command -v $p) bin; done; "
       "chmod -R a+rwX .");
  }

  [[nodiscard]] static bool is_root() { return GetParam() == Who::root; }
  Result as_them(const std::string& script) const {  // NOLINT(modernize-use-nodiscard): it checks the status itself.
    folder_.write("script", script);
    return sh(is_root() ? "bash -e script"
                        : "HOME=$PWD XDG_CACHE_HOME=$PWD PATH=$PWD/bin:$PATH setpriv --reuid=65534 --regid=65534 "
                          "--clear-groups bash -e script");
  }
  [[nodiscard]] JsonValue view(const std::string& words) const { return sh("hodo " + words + " --format json").json(); }
};

#define HODO_AS_ROOT_AND_USER(suite)                                           \
  INSTANTIATE_TEST_SUITE_P(As, suite, ::testing::Values(Who::root, Who::user), \
                           [](const auto& test) { return test.param == Who::root ? "Root" : "User"; })

[[nodiscard]] inline double number_of(const JsonValue& value) { return value.to_double().value_or(-1); }

/// The sum of `key` over the rows whose `field` has that text.
[[nodiscard]] inline double sum_of(const JsonValue& rows, std::string_view key, std::string_view field,
                                   std::string_view text) {
  double sum = 0;
  for (const JsonValue& row : rows.items()) sum += row[field].text() == text ? number_of(row[key]) : 0;
  return sum;
}

[[nodiscard]] inline std::string codes_of(const JsonValue& result) {
  std::string codes;
  for (const JsonValue& warning : result["warnings"].items()) codes += warning["code"].text() + " ";
  return codes;
}

}  // namespace hodo::test
