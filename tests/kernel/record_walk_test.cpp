#include "kernel/record_walk.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace hodo::kernel {
namespace {

/// The types visited, then the number of bytes left over. A header takes 8 bytes, so a second one serves as a body.
std::vector<std::size_t> walk_over(const std::vector<perf_event_header>& words) {
  std::vector<std::size_t> seen;
  const Bytes rest =
      for_each_record(std::as_bytes(std::span{words}), [&](const perf_event_header& header, Bytes record) {
        EXPECT_EQ(record.size(), header.size);
        seen.push_back(header.type);
      });
  seen.push_back(rest.size());
  return seen;
}

TEST(RecordWalk, VisitsWholeRecordsAndReturnsTheRest) {
  EXPECT_EQ(walk_over({{1, 0, 16}, {}, {2, 0, 8}}), (std::vector<std::size_t>{1, 2, 0}));
  EXPECT_EQ(walk_over({{1, 0, 8}, {2, 0, 24}, {}}), (std::vector<std::size_t>{1, 16})) << "cut short";
  EXPECT_EQ(walk_over({{1, 0, 8}, {2, 0, 0}}), (std::vector<std::size_t>{1, 8})) << "a size of 0 must not loop";
}

}  // namespace
}  // namespace hodo::kernel
