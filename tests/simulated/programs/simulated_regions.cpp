// A thread on each of the two CPUs spins in one region, at the same time.
#include <sched.h>

#include <barrier>
#include <chrono>
#include <hodo/regions.hpp>
#include <thread>

int main() {
  std::barrier ready{2};
  const auto work = [&](int cpu) {
    cpu_set_t only{};
    CPU_SET(cpu, &only);
    sched_setaffinity(0, sizeof only, &only);
    hodo_regions_resume();  // The first call opens the thread's counters, which is slow here.
    ready.arrive_and_wait();
    HODO_REGION("kernel");
    for (const auto end = std::chrono::steady_clock::now() + std::chrono::seconds{1};
         std::chrono::steady_clock::now() < end;) {
    }
  };
  const std::jthread other{work, 1};
  work(0);
}
