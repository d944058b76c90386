// Work that sampling tends to miss. The first argument picks it.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>
#include <string_view>
#include <thread>

namespace {

[[gnu::always_inline]] inline void touch(std::size_t pages) {
  void* memory = ::mmap(nullptr, pages * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ::madvise(memory, pages * 4096, MADV_NOHUGEPAGE);
  for (std::size_t page = 0; page < pages; ++page) static_cast<volatile char*>(memory)[page * 4096] = 1;
  ::munmap(memory, pages * 4096);
}

}  // namespace

extern "C" {

[[gnu::noinline]] void in_short_threads() { touch(50); }
[[gnu::noinline]] void in_long_thread() { touch(20'000); }
[[gnu::noinline]] void spin_briefly() {
  for (int step = 0; step < 100'000; ++step) asm volatile("" ::: "memory");
}
}

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode == "spin") {
    while (std::clock() < CLOCKS_PER_SEC / 1000 * std::atol(argv[2])) spin_briefly();
    return 0;
  }
  if (mode == "doze") {
    // As by mlockall: these faults are in the kernel's totals and in no counter.
    if (argc > 3)
      static_cast<void>(
          ::mmap(nullptr, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0));
    while (std::clock() < CLOCKS_PER_SEC / 1000 * std::atol(argv[2])) {
      // The little work keeps the share of waking within bounds on any host.
      for (const auto start = std::clock(); std::clock() < start + 15;) continue;
      ::usleep(1);
    }
    return 0;
  }
  for (int thread = 0; thread < 400; ++thread) {
    std::thread{[&] {
      ::prctl(PR_SET_NAME, "brief");
      mode == "faults" ? in_short_threads() : spin_briefly();
    }}.join();
  }
  if (mode == "faults") in_long_thread();
}
