// Four functions that stress different parts of a core, for measuring `hodo diff --fail-above`.
// Usage: gate_workload ROUNDS EXTRA_PERCENT. The work is the same for any ROUNDS, which only sets how finely the
// functions take turns. `checksum` does EXTRA_PERCENT more.

#include <cstdint>
#include <cstdlib>
#include <vector>

extern "C" {

[[gnu::noinline]] std::uint64_t checksum(std::uint64_t state, long steps) {
  for (long step = 0; step < steps; ++step) state = (state ^ state >> 29) * 0x9e3779b97f4a7c15 + 1;
  return state;
}

[[gnu::noinline]] std::uint64_t integrate(std::uint64_t state, long steps) {
  double value = static_cast<double>(state % 7);
  for (long step = 0; step < steps; ++step) value = 1 + 1 / (1 + value);
  return state + static_cast<std::uint64_t>(value);
}

[[gnu::noinline]] std::uint64_t collatz(std::uint64_t state, long steps) {
  for (long step = 0; step < steps; ++step) {
    if (state % 2 == 0) {
      asm volatile("");  // Keeps this a branch, and a hard one to predict.
      state /= 2;
    } else {
      state = state * 3 + 2 * static_cast<std::uint64_t>(step) + 1;
    }
  }
  return state;
}

[[gnu::noinline]] std::uint64_t look_up(std::uint64_t state, long steps, std::vector<std::uint32_t>& table) {
  for (long step = 0; step < steps; ++step) state = state * 5 + 1 + table[(state >> 20) % 65'536]++;
  return state;
}
}

int main(int count, char** words) {
  if (count != 3) return 2;
  const long rounds = std::atol(words[1]);
  const long extra_percent = std::atol(words[2]);
  if (rounds < 1) return 2;
  std::vector<std::uint32_t> table(65'536);
  std::uint64_t state = 1;
  for (long round = 0; round < rounds; ++round) {
    state = checksum(state, 300'000 * (100 + extra_percent) / rounds);
    state = integrate(state, 9'000'000 / rounds);
    state = collatz(state, 14'000'000 / rounds);
    state = look_up(state, 10'000'000 / rounds, table);
  }
  return state == 42 ? 1 : 0;
}
