// A fixture for tests in which the test program measures itself.
#pragma once

#include <hodo/regions.hpp>

#include "regions/workloads.hpp"
#include "support/support.hpp"

namespace hodo::test {

class Measuring : public ::testing::Test {
 protected:
  void SetUp() override { HODO_NEED(events); }
  void TearDown() override {
    regions::stop();
    regions::clear();
  }

  /// Runs `work` twice and measures the second run, in which its code and stack are in memory already.
  template <class Work>
  void measure(const regions::Options& options, Work work) {
    regions::start(options);
    work();
    regions::clear();
    work();
    regions::stop();
    results = regions::results();
  }

  [[nodiscard]] const regions::Row& row(std::string_view name) const {
    for (const regions::Row& one : results.rows) {
      if (one.name == name) return one;
    }
    throw Error{"no such region", std::string{name}};
  }

  /// The message of the warning with this code; empty if there is none.
  [[nodiscard]] std::string warning(std::string_view code) const {
    for (const Warning& one : results.warnings) {
      if (one.code == code) return one.message;
    }
    return {};
  }

  regions::Results results;
};

}  // namespace hodo::test
