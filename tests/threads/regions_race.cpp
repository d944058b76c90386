// For ThreadSanitizer (scripts/test-threads): 64 threads pass markers, and come and go, while one controller works
// through the socket and another through the library.
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <hodo/regions.hpp>
#include <thread>
#include <vector>

#include "regions/control/control_client.hpp"
#include "regions/gather/gather.hpp"
#include "regions/planner.hpp"

namespace {

using namespace hodo;
using namespace std::chrono_literals;

constexpr int worker_count = 64;
constexpr int control_rounds = 8;

std::atomic<bool> finished;

void pass_markers() {
  for (int call = 0; call < 20; ++call) {
    HODO_REGION("outer", 3);
    hodo_region_begin("inner");
    hodo_region_end("inner", 0);
    const RegionPause pause;
  }
}

void work(int index) {
  while (!finished.load(std::memory_order_relaxed)) {
    if (index % 8 == 0) {
      std::thread{pass_markers}.join();
    } else {
      pass_markers();
    }
    std::this_thread::sleep_for(5ms);
  }
}

std::size_t ask(regions::Verb verb, const regions::RegionPlan& plan) {
  const auto request = std::make_unique<regions::Request>(regions::Request{.verb = verb, .plan = plan});
  results::StatResult result;
  const auto arena = regions::ask_process(Pid{::getpid()}, *request);
  if (arena) regions::gather_regions(arena->bytes(), arena->plan(), {}, result);
  return arena ? result.regions->size() : 0;
}

}  // namespace

int main() {
  regions::allow_control();
  const regions::Options options{.events = "task-clock,page-faults"};
  const auto plan = regions::plan_regions(options);
  std::vector<std::thread> threads;
  threads.reserve(worker_count + 1);
  for (int index = 0; index < worker_count; ++index) threads.emplace_back(work, index);
  threads.emplace_back([] {
    while (!finished.load(std::memory_order_relaxed)) {
      (void)regions::results();
      std::this_thread::sleep_for(50ms);
    }
  });

  for (int round = 0; round < control_rounds; ++round) {
    ask(regions::Verb::start, *plan);
    while (ask(regions::Verb::show, *plan) < 2 * worker_count) std::this_thread::sleep_for(20ms);
    ask(round % 2 == 0 ? regions::Verb::clear : regions::Verb::stop, *plan);
    regions::start(options);
    regions::clear();
    regions::stop();
  }
  finished = true;
  for (auto& thread : threads) thread.join();
  std::printf("%d threads were started, shown and cleared %d times\n", worker_count, control_rounds);
}
