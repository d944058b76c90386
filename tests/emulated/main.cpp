// The guest has no other program, so this one is also the workload that its tests launch.
#include <gtest/gtest.h>

#include <cstdlib>
#include <hodo/regions.hpp>
#include <string_view>
#include <thread>

#include "known_loop.hpp"

namespace {

void run_known_loops(std::uint64_t turns, std::uint64_t thread_count) {
  if (thread_count == 0) return hodo::test::known_loop(turns);
  std::vector<std::jthread> threads;
  for (std::uint64_t i = 1; i <= thread_count; ++i) threads.emplace_back([=] { hodo::test::known_loop(i * turns); });
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 4 && std::string_view{argv[1]} == "--known-loop") {
    run_known_loops(std::strtoull(argv[2], nullptr, 10), std::strtoull(argv[3], nullptr, 10));
    return 0;
  }
  if (argc == 3 && std::string_view{argv[1]} == "--marked-loop") {
    const std::uint64_t turns = std::strtoull(argv[2], nullptr, 10);
    HODO_REGION("loop");
    hodo::test::known_loop(turns);
    return 0;
  }
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
