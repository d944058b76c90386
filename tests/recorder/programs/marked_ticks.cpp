// Prints the TSC just before and just after each of its two changes of region.

#include <unistd.h>

#include <cstdio>
#include <hodo/regions.hpp>

namespace {

void print_tsc() {
#ifdef __x86_64__
  std::printf("%llu\n", __builtin_ia32_rdtsc());
#endif
}

}  // namespace

int main() {
  {
    HODO_REGION("first");
  }
  print_tsc();
  {
    HODO_REGION("long");
    print_tsc();
    ::usleep(150'000);  // Across a round of the recorder's.
    print_tsc();
  }
  print_tsc();
}
