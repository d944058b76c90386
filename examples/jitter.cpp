// A fixed period locks onto a loop, and jitter cures it.
//
// The loop calls `left` and `right` in turn, and each takes one page fault. With an even period every sample falls in
// the same function. The program samples itself both ways and prints each function's share.

#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <hodo/sampler.hpp>

namespace {

constexpr std::size_t page_count = 20'000;

[[gnu::noinline]] void left(volatile char* page) { *page = 'l'; }
[[gnu::noinline]] void right(volatile char* page) { *page = 'r'; }

void alternate() {
  const auto page_size = static_cast<std::size_t>(getpagesize());
  void* memory = mmap(nullptr, 2 * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (std::size_t done = 0; done < page_count; done += 2) {
    left(static_cast<char*>(memory));
    right(static_cast<char*>(memory) + page_size);
    madvise(memory, 2 * page_size, MADV_DONTNEED);  // Both pages will fault again.
  }
  munmap(memory, 2 * page_size);
}

/// The distance from a function's start, which wraps to a huge one for an address before it.
std::uint64_t distance(std::uint64_t ip, void (*function)(volatile char*)) {
  return ip - reinterpret_cast<std::uintptr_t>(function);
}

void profile(const char* title, std::uint64_t random_mask) {
  const hodo::SamplingCounter faults{.event = "page-faults", .period = 10, .random_mask = random_mask, .seed = 1};
  hodo::Sampler sampler{{.sets = {{.counters = {faults}}}}};
  sampler.start();
  alternate();
  sampler.stop();

  const auto samples = sampler.take();
  double all = 0;
  double in_left = 0;
  for (const hodo::Sample& sample : samples) {
    const auto weight = static_cast<double>(sample.period);
    all += weight;
    if (distance(sample.ip, left) < distance(sample.ip, right)) in_left += weight;
  }
  std::printf("%-12s left %5.1f%%  right %5.1f%%  (%zu samples, sampling error %.1f%%)\n", title, 100 * in_left / all,
              100 - 100 * in_left / all, samples.size(), 50 / std::sqrt(static_cast<double>(samples.size())));
}

}  // namespace

int main() {
  try {
    profile("fixed period", 0);
    profile("with jitter", 0x7);
  } catch (const hodo::Error& error) {
    std::fprintf(stderr, "%s; %s\n", error.what(), error.remedy().c_str());
    return 1;
  }
}
