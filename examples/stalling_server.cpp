// A server with four rare faults, for `hodo slow` and `hodo waits` to find. It has no markers.
//
//   hodo record --off-cpu --probe handle_request -- stalling_server
//   hodo slow
//
// Its arguments choose the faults: sleep, compute, convoy, starve, or none. It prints what each cost, by its own clock.
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <map>
#include <mutex>
#include <semaphore>
#include <set>
#include <string>
#include <thread>
#include <vector>

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

namespace {

constexpr int request_count = 3000;
constexpr int requests_between_faults = 150;

std::mutex table_lock;
std::counting_semaphore<> table_is_held{0};
std::map<std::string, Clock::duration> planted;

[[gnu::always_inline]] inline void spin(Clock::duration length) {
  for (const auto end = Clock::now() + length; Clock::now() < end;) {
    for (int turn = 0; turn < 500; ++turn) asm volatile("");
  }
}

void timed(const char* fault, void (*step)()) {
  const auto start = Clock::now();
  step();
  planted[fault] += Clock::now() - start;
}

}  // namespace

extern "C" {

[[gnu::noinline]] void render_reply() { spin(150us); }

[[gnu::noinline]] void retry_backend() {
  std::this_thread::sleep_for(20ms);
  asm volatile("");  // So that this is no tail call, and the function stays on the stack.
}

[[gnu::noinline]] void rebuild_index() { spin(30ms); }

[[gnu::noinline]] void look_up_session() {
  const std::lock_guard lock{table_lock};
  asm volatile("");
}

[[gnu::noinline]] void compact_sessions() {
  {
    const std::lock_guard lock{table_lock};
    table_is_held.release();
    std::this_thread::sleep_for(15ms);
  }
  asm volatile("");
}

/// Gives way to the batch job on its CPU for as long as that runs.
[[gnu::noinline]] void poll_queue(const std::atomic<bool>& is_batch_done) {
  while (!is_batch_done) sched_yield();
}

[[gnu::noinline]] void run_batch_job(std::atomic<bool>& is_done) {
  spin(10ms);
  is_done = true;
}

[[gnu::noinline]] void handle_request(const std::string& fault) {
  static std::atomic<bool> is_batch_done;
  if (fault == "sleep") timed("sleep", retry_backend);
  if (fault == "compute") timed("compute", rebuild_index);
  if (fault == "convoy") timed("convoy", look_up_session);
  if (fault == "starve") {
    is_batch_done = false;
    std::thread{run_batch_job, std::ref(is_batch_done)}.detach();
    timed("starve", [] { poll_queue(is_batch_done); });
  }
  render_reply();
  asm volatile("");
}
}

int main(int argc, char** argv) {
  const std::vector<std::string> all{"sleep", "compute", "convoy", "starve"};
  const std::set<std::string> chosen =
      argc > 1 ? std::set<std::string>{argv + 1, argv + argc} : std::set<std::string>{all.begin(), all.end()};
  cpu_set_t one_cpu{};
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one_cpu);
  sched_setaffinity(0, sizeof one_cpu, &one_cpu);

  for (int request = 1; request <= request_count; ++request) {
    const std::string& turn = all[static_cast<std::size_t>(request / requests_between_faults) % all.size()];
    const std::string fault = request % requests_between_faults == 0 && chosen.contains(turn) ? turn : "";
    std::jthread janitor;
    if (fault == "convoy") {
      janitor = std::jthread{compact_sessions};
      table_is_held.acquire();
    }
    handle_request(fault);
  }
  for (const auto& [fault, time] : planted)
    std::printf("%s %.1f ms\n", fault.c_str(), std::chrono::duration<double, std::milli>{time}.count());
}
