// Tells the simulated processor what it does, in the registers that tools/run-on-simulated-x86/README.md describes.
//
//   simulated_workload PIECES [LINES]   Runs for PIECES / 8 ms of user time on each CPU, for each of LINES cache lines.

#include <sched.h>

#include <cstdint>
#include <cstdlib>

#include "../../support/traced_loop.hpp"

HODO_TRACED_LOOP(".text");

extern "C" {
void traced_loop();
/// Most of it lies beyond the file's last page.
alignas(256) char large_table[1 << 20];  // NOLINT(modernize-avoid-c-arrays)

[[gnu::noinline]] void use_line(const char* address, std::uint64_t pieces) {
  asm volatile(
      "mov %1, %%r15\n lea traced_loop(%%rip), %%r13\n lea 1(%%r13), %%r14\n mov $0x686f646f, %%r12d\n"
      "1: test %0, %0\n jnz 1b\n xor %%r12d, %%r12d"
      : "+b"(pieces)
      : "D"(address)
      : "r12", "r13", "r14", "r15", "cc");
}
}

int main(int count, char** words) {
  const std::uint64_t pieces = count > 1 ? std::strtoull(words[1], nullptr, 10) : 8;
  const std::uint64_t lines = count > 2 ? std::strtoull(words[2], nullptr, 10) : 1;
  for (int cpu = 0; cpu < 2; ++cpu) {
    cpu_set_t only{};
    CPU_SET(cpu, &only);
    if (sched_setaffinity(0, sizeof only, &only) != 0) return 1;
    for (std::uint64_t line = 0; line < lines; ++line)
      use_line(large_table + sizeof large_table / 2 + 64 * line, pieces);
  }
  return 0;
}
