#include "counting/known_loops.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <random>
#include <utility>

#include "base/core/error.hpp"
#include "kernel/system.hpp"

// Operand 0 is the number of turns.
#if defined(__x86_64__)
#define HODO_LOOP(x86, arm) "1: " x86 "\n dec %0\n jnz 1b"
#define HODO_VECTOR "+x"
#else
#define HODO_LOOP(x86, arm) "1: " arm "\n subs %0, %0, #1\n b.ne 1b"
#define HODO_VECTOR "+w"
#endif

namespace hodo::counting {

void run_empty_loop(std::uint64_t turns) { asm volatile(HODO_LOOP("", "") : "+r"(turns) : : "cc"); }

void run_addition_chain(std::uint64_t turns) {
  std::uint64_t sum = 0x9e3779b97f4a7c15;
  static_assert(chain_length == 32);
  // Recent cores add a small constant in no time, so this adds the counter.
  asm volatile(HODO_LOOP(".rept 32\n add %0, %1\n .endr", ".rept 32\n add %1, %1, %0\n .endr")
               : "+r"(turns), "+r"(sum)
               :
               : "cc");
}

void run_random_branches(std::uint64_t turns) {
  std::uint64_t state = 1;
  const std::uint64_t multiplier = 6364136223846793005;
  // The top bit of a congruential generator.
  asm volatile(HODO_LOOP("imul %2, %1\n inc %1\n js 2f\n nop\n 2:", "madd %1, %1, %2, %2\n tbnz %1, #63, 2f\n nop\n 2:")
               : "+&r"(turns), "+&r"(state)
               : "r"(multiplier)
               : "cc");
}

void run_double_arithmetic(std::uint64_t turns) {
  using Doubles [[gnu::vector_size(16)]] = double;
  Doubles one{1, 1};
  Doubles two{1, 1};
  asm volatile(HODO_LOOP("mulsd %1, %1\n mulpd %2, %2", "fmul %d1, %d1, %d1\n fmul %2.2d, %2.2d, %2.2d")
               : "+r"(turns), HODO_VECTOR(one), HODO_VECTOR(two)
               :
               : "cc");
}

void run_single_arithmetic(std::uint64_t turns) {
  using Floats [[gnu::vector_size(16)]] = float;
  Floats one{1, 1, 1, 1};
  Floats four{1, 1, 1, 1};
  asm volatile(HODO_LOOP("mulss %1, %1\n mulps %2, %2", "fmul %s1, %s1, %s1\n fmul %2.4s, %2.4s, %2.4s")
               : "+r"(turns), HODO_VECTOR(one), HODO_VECTOR(four)
               :
               : "cc");
}

void run_page_faults(std::uint64_t turns) {
  const std::size_t page = kernel::page_size();
  void* memory = ::mmap(nullptr, turns * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw system_error("cannot verify page faults", errno);
  ::madvise(memory, turns * page, MADV_NOHUGEPAGE);
  void* at = memory;
  std::uint64_t left = turns;
  asm volatile(HODO_LOOP("movb $1, (%1)\n add %2, %1", "strb wzr, [%1]\n add %1, %1, %2")
               : "+&r"(left), "+&r"(at)
               : "r"(page)
               : "cc", "memory");
  ::munmap(memory, turns * page);
}

LinkedLines::LinkedLines() : lines_{new Line[count]} {
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run should be the same.
  for (std::size_t index = 0; index < count; ++index) lines_[index].next = &lines_[index];
  // Sattolo's shuffle leaves a single cycle.
  for (std::size_t index = count - 1; index > 0; --index) std::swap(lines_[index].next, lines_[random() % index].next);
}

void LinkedLines::evict() const {
  const Line* at = lines_.get();
  std::uint64_t turns = count;
  asm volatile(HODO_LOOP("clflush (%1)\n add $64, %1", "dc civac, %1\n add %1, %1, #64")
               : "+r"(turns), "+r"(at)
               :
               : "cc", "memory");
#if defined(__x86_64__)
  asm volatile("mfence" ::: "memory");
#else
  asm volatile("dsb sy" ::: "memory");
#endif
}

void LinkedLines::chase(std::uint64_t turns) const {
  const Line* at = lines_.get();
  asm volatile(HODO_LOOP("mov (%1), %1", "ldr %1, [%1]") : "+r"(turns), "+r"(at) : : "cc", "memory");
}

void LinkedLines::stream(std::uint64_t turns) const {
  const Line* at = lines_.get();
  std::uint64_t loaded = 0;
  asm volatile(HODO_LOOP("mov (%1), %2\n add $64, %1", "ldr %2, [%1], #64")
               : "+r"(turns), "+r"(at), "+r"(loaded)
               :
               : "cc", "memory");
}

}  // namespace hodo::counting

#undef HODO_LOOP
#undef HODO_VECTOR
