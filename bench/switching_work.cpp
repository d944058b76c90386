// Prints the nanoseconds that it took. "switch ROUNDS": two threads hand 20 us of work to and fro on one CPU. "call
// CALLS": one calls a small function.
#include <sched.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <string>
#include <thread>

extern "C" [[gnu::noinline]] void work(long turns) {
  for (long turn = 0; turn < turns; ++turn) asm volatile("");
}

namespace {

/// By the clock, so that only the switches take longer on a slower machine, or while they are recorded. Turns of one
/// length would fall into step with a sampling timer, which hides small costs.
void work_about_20_us(long round) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::nanoseconds{10'000 + round * round * 7919 % 20'011};
  while (std::chrono::steady_clock::now() < end) work(50);
}

void hand_over(long rounds) {
  cpu_set_t cpus{};
  CPU_SET(0, &cpus);
  std::array<int, 2> there{};
  std::array<int, 2> back{};
  if (::sched_setaffinity(0, sizeof cpus, &cpus) != 0 || ::pipe(there.data()) != 0 || ::pipe(back.data()) != 0)
    std::abort();
  const auto serve = [rounds](int in, int out) {
    char token = 0;
    for (long round = 0; round < rounds && ::read(in, &token, 1) == 1; ++round) {
      work_about_20_us(round);
      if (::write(out, &token, 1) != 1) return;
    }
  };
  const std::jthread other{serve, there[0], back[1]};
  if (::write(back[1], "", 1) == 1) serve(back[0], there[1]);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const long count = std::stol(argv[2]);
  const auto start = std::chrono::steady_clock::now();
  if (argv[1] == std::string{"switch"}) {
    hand_over(count);
  } else {
    for (long call = 0; call < count; ++call) work(call % 16);
  }
  std::printf("%.0f\n", std::chrono::duration<double, std::nano>{std::chrono::steady_clock::now() - start}.count());
}
