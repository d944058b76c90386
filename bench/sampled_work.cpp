// usage: sampled_work spin|faults [MODE PERIOD]
// Prints the median time, in nanoseconds, of a round of fixed work: arithmetic, or 4,000 page faults.
// With a MODE (fixed, jitter, callback, companions, sets or hold) it samples itself meanwhile.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <hodo/sampler.hpp>
#include <optional>
#include <string>
#include <vector>

namespace {

constexpr int round_count = 21;

/// Each step waits for the last, so the time hardly depends on what the core's other hardware thread does.
void spin() {
  std::uint64_t state = 1;
  for (int turn = 0; turn < 3'000'000; ++turn) {
    state = state * state * state + 1;
    asm volatile("" : "+r"(state));
  }
}

void take_faults() {
  constexpr std::size_t pages = 40;
  const auto page_size = static_cast<std::size_t>(getpagesize());
  static void* memory = mmap(nullptr, pages * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int turn = 0; turn < 100; ++turn) {
    for (std::size_t page = 0; page < pages; ++page) static_cast<volatile char*>(memory)[page * page_size] = 1;
    madvise(memory, pages * page_size, MADV_DONTNEED);
  }
}

hodo::SamplerOptions options_for(const std::string& event, const std::string& mode, std::uint64_t period) {
  hodo::SamplingCounter counter{.event = event, .period = period};
  if (mode != "fixed") counter.random_mask = period > 8192 ? 0xfff : 1;
  if (mode == "companions") counter.companions = {{"minor-faults"}, {"task-clock"}};
  counter.switch_after = mode == "sets" ? 1 : 0;
  counter.notify = mode == "hold";
  hodo::SamplerOptions options{.sets = {{{counter}}}, .buffer_samples = 1 << 17, .hold = mode == "hold"};
  if (mode == "sets") options.sets.push_back(options.sets[0]);
  if (mode == "callback") options.on_overflow = [](const hodo::Sample&) {};
  if (mode == "hold") options.on_batch = [](std::span<const hodo::Sample>) {};
  return options;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const bool spins = words.at(0) == "spin";
  std::optional<hodo::Sampler> sampler;
  if (words.size() > 1) {
    sampler.emplace(options_for(spins ? "cpu-clock" : "page-faults", words[1], std::stoull(words.at(2))));
    sampler->start();
  }
  std::vector<std::chrono::nanoseconds> times;
  for (int round = 0; round < round_count; ++round) {
    const auto start = std::chrono::steady_clock::now();
    spins ? spin() : take_faults();
    times.push_back(std::chrono::steady_clock::now() - start);
  }
  std::sort(times.begin(), times.end());
  std::printf("%lld\n", static_cast<long long>(times[round_count / 2].count()));
}
