// usage: spinner [jit]
// Spends a tenth of a second of CPU time in a function with an inlined callee, or in two pieces of generated code
// that occupy one address in turn and are described in ./jit-PID.dump.
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static uint64_t now_ns(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static inline __attribute__((always_inline)) void churn(volatile unsigned* state) {
  for (int i = 0; i < 1000000; ++i) *state = *state * 31 + 7;  // The hot line.
}

__attribute__((noinline)) void hot_function(void) {
  volatile unsigned state = 1;
  churn(&state);
}

static void spin(void (*work)(void)) {
  const uint64_t end = now_ns(CLOCK_THREAD_CPUTIME_ID) + 100000000;
  while (now_ns(CLOCK_THREAD_CPUTIME_ID) < end) work();
}

static void load_and_spin(FILE* dump, void* place, const char name[8], uint64_t index) {
  // mov $1000000, %ecx; again: dec %ecx; jnz again; ret
  static const unsigned char code[16] = {0xb9, 0x40, 0x42, 0x0f, 0x00, 0xff, 0xc9, 0x75, 0xfc, 0xc3};
  memcpy(place, code, sizeof code);
  const uint64_t size = 56 + 8 + sizeof code;
  const uint64_t record[] = {size << 32, now_ns(CLOCK_MONOTONIC), 0, (uintptr_t)place, (uintptr_t)place, sizeof code,
                             index};
  fwrite(record, sizeof record, 1, dump);
  fwrite(name, 8, 1, dump);
  fwrite(code, sizeof code, 1, dump);
  spin((void (*)(void))place);
}

static int run_generated_code(void) {
  char path[32];
  snprintf(path, sizeof path, "jit-%d.dump", getpid());
  FILE* dump = fopen(path, "w+");
  if (dump == NULL) return 1;
  const uint32_t header[10] = {0x4a695444, 1, sizeof header, 62, 0, (uint32_t)getpid()};
  fwrite(header, sizeof header, 1, dump);
  // The mapping puts the file's name in the recording.
  if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED) return 1;
  void* place = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (place == MAP_FAILED) return 1;
  load_and_spin(dump, place, "earlier", 1);
  load_and_spin(dump, place, "later__", 2);
  return fclose(dump);
}

int main(int argc, char** argv) {
  if (argc > 1 && strcmp(argv[1], "jit") == 0) return run_generated_code();
  spin(hot_function);
  return 0;
}
