// Takes a known number of page faults at the end of known call chains: 300 by way of `heavy`, 100 by way of `light`.

#include <sys/mman.h>

#include <cstddef>
#include <cstdlib>
#include <map>
#include <string>

namespace demo {

constexpr std::size_t page_size = 4096;

[[gnu::always_inline]] inline void poke(volatile char* page) {
  *page = 1;  // The faulting line.
}

template <class Unused>
[[gnu::noinline]] void touch(std::size_t pages) {
  void* memory = ::mmap(nullptr, pages * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) std::abort();
  for (std::size_t page = 0; page < pages; ++page) poke(static_cast<char*>(memory) + page * page_size);
}

using LongName = std::map<std::string, std::string>;
volatile std::size_t hundred = 100;
volatile int calls = 0;

[[gnu::noinline]] void heavy() {
  touch<LongName>(3 * hundred);
  calls = calls + 1;  // Keeps the call from becoming a jump.
}

[[gnu::noinline]] void light() {
  touch<LongName>(hundred);
  calls = calls + 2;
}

}  // namespace demo

int main() {
  demo::heavy();
  demo::light();
  return 0;
}
