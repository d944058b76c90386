// A long-running service that lets itself be measured on demand. Until somebody asks, its markers cost next to nothing.
//
//   live_control [SECONDS] &
//   hodo regions start -p $! -e task-clock,page-faults
//   hodo regions top -p $!
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <hodo/regions.hpp>
#include <random>
#include <thread>
#include <vector>

namespace {

std::vector<unsigned> read_request(std::minstd_rand& random) {
  HODO_NAMED_REGION(region, "read");
  // One request in fifty is large, which shows in p99 and not in p50.
  std::vector<unsigned> numbers(random() % 50 == 0 ? 20'000 : 500);
  for (unsigned& number : numbers) number = static_cast<unsigned>(random());
  region.set_items(numbers.size());
  return numbers;
}

void serve_request(std::minstd_rand& random) {
  HODO_REGION("request", 1);
  auto numbers = read_request(random);
  HODO_REGION("sort", numbers.size());
  std::sort(numbers.begin(), numbers.end());
}

}  // namespace

int main(int argc, char** argv) {
  try {
    hodo::regions::allow_control();
  } catch (const hodo::Error& error) {
    std::fprintf(stderr, "serving without live control: %s\n", error.what());
  }
  std::printf("try: hodo regions top -p %d\n", getpid());
  std::fflush(stdout);

  const std::chrono::duration<double> duration{argc > 1 ? std::atof(argv[1]) : 600.0};
  const auto end = std::chrono::steady_clock::now() + duration;
  std::minstd_rand random;
  while (std::chrono::steady_clock::now() < end) {
    serve_request(random);
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
}
