// Usage: counted_workload THREADS WRITES [MILLISECONDS]
// The Nth thread, named "writer N", writes N * WRITES times to each of six words at a fixed address, and faults as many
// pages in. With MILLISECONDS, it instead keeps writing to the words for that much CPU time, and prints how often.
#include <pthread.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr std::uintptr_t watched_address = 0x10000000;
constexpr std::size_t page = 4096;

void write_each_word() {
  for (std::size_t word = 0; word < 6; ++word) reinterpret_cast<volatile std::uint64_t*>(watched_address)[word] = 1;
}

void work(std::size_t number, std::size_t writes) {
  pthread_setname_np(pthread_self(), ("writer " + std::to_string(number)).c_str());
  void* memory = mmap(nullptr, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (std::size_t i = 0; i < number * writes; ++i) {
    write_each_word();
    *static_cast<volatile char*>(memory) = 1;
    madvise(memory, page, MADV_DONTNEED);
  }
}

}  // namespace

int main(int argc, char** argv) {
  constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE;
  if (argc < 3 ||
      mmap(reinterpret_cast<void*>(watched_address), page, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED)
    return 2;
  if (argc > 3) {
    unsigned long rounds = 0;
    for (; std::clock() < std::atol(argv[3]) * CLOCKS_PER_SEC / 1000; ++rounds) write_each_word();
    std::printf("%lu\n", rounds);
    return 0;
  }
  std::vector<std::jthread> threads;
  for (std::size_t number = 1; number <= std::strtoul(argv[1], nullptr, 10); ++number) {
    threads.emplace_back(work, number, std::strtoul(argv[2], nullptr, 10));
  }
}
