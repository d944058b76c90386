// The convention of <hodo/error.h>, as a C compiler and the shared library give it. The checks are in c_caller.c.
#include "support/support.hpp"

namespace hodo::test {
namespace {

class FromC : public ::testing::TestWithParam<const char*> {};

TEST_P(FromC, AllThreeHeadersAgree) {
  HODO_NEED(breakpoints);
  HODO_NEED(overflow_signals);
  const auto result = run({built_program("c_caller"), GetParam()});
  EXPECT_EQ(result.status, 0) << result.err;
}

INSTANTIATE_TEST_SUITE_P(On, FromC,
                         ::testing::Values("failure", "failure_per_thread", "results", "older_options",
                                           "newer_options"),
                         [](const auto& named) { return std::string{named.param}; });

}  // namespace
}  // namespace hodo::test
