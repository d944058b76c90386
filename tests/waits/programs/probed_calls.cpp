// Functions that end in every way, for probes. Each is called 100 times by the case of its name.
#include <sys/wait.h>
#include <unistd.h>

#include <csetjmp>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

// A USDT probe, as <sys/sdt.h> lays it out.
#define PROBE(name, semaphore)                                                      \
  asm volatile(                                                                     \
      "990: nop\n.pushsection .note.stapsdt,\"?\",\"note\"\n.balign 4\n"            \
      ".4byte 8, 992f-991f, 3\n.asciz \"stapsdt\"\n991: .8byte 990b, 0, " semaphore \
      "\n"                                                                          \
      ".asciz \"shop\", \"" name "\", \"\"\n992: .balign 4\n.popsection")

#define KEPT extern "C" [[gnu::noinline, gnu::used]]

extern "C" {
// The kernel raises it in the first writable mapping of its page, so that must be the only one.
[[gnu::section(".probes"), gnu::used, gnu::aligned(4096)]] volatile unsigned short sale_semaphore;
}
static std::jmp_buf landing;
static volatile int sink;

KEPT void sleeps() {
  ::usleep(1000);
  sink = 1;
}
KEPT void nests() {
  sleeps();
  ::usleep(1000);
  sink = 1;
}
KEPT void jumps_inside() { sleeps(); }
KEPT void jumps_to_libc() { ::usleep(1000); }
KEPT void recurses(int depth) {
  depth > 1 ? recurses(depth - 1) : sleeps();
  sink = depth;
}
KEPT void throws() {
  sleeps();
  if (sink != 0) throw 1;
}
KEPT void long_jumps() {
  if (sink == 0) std::longjmp(landing, 1);  // NOLINT(cert-err52-cpp)
}
KEPT void long_jumps_in_turns(int call) {
  ::usleep(1000);
  if (call % 2 != 0) std::longjmp(landing, 1);  // NOLINT(cert-err52-cpp)
}
#if defined(__x86_64__)
extern "C" void begins_with_loop(int rounds);
asm(".pushsection .text; .globl begins_with_loop; .type begins_with_loop, @function; begins_with_loop: dec %edi; "
    "jnz begins_with_loop; ret; .size begins_with_loop, . - begins_with_loop; .popsection");
#else
static void begins_with_loop(int /*rounds*/) {}
#endif
KEPT void naps_often() {
  ::usleep(500);
  sink = 1;
}
KEPT void naps_seldom() {
  ::usleep(20'000);
  sink = 2;
}
/// Of 3,000 calls, 750 take the short nap and 10 the long one.
KEPT void varies(int call) {
  if (call % 4 == 0) naps_often();
  if (call % 300 == 1) naps_seldom();
  sink = 3;
}
KEPT void is_tiny() { sink = 1; }
KEPT void faults() {
  static std::vector<char*> kept;
  char* memory = kept.emplace_back(new char[1 << 20]);
  for (std::size_t page = 1; page <= 20; ++page) *static_cast<volatile char*>(memory + page * 8192) = 1;
}
[[gnu::always_inline]] static inline void is_inlined() { sink = 2; }

static void run(const std::string& name, int call = 0) {
  if (name == "sleeps") sleeps();
  if (name == "nests") nests();
  if (name == "jumps_inside") jumps_inside();
  if (name == "jumps_to_libc") jumps_to_libc();
  if (name == "recurses") recurses(3);
  if (name == "is_tiny") is_tiny();
  if (name == "faults") faults();
  if (name == "is_inlined") is_inlined();
  if (name == "threads") std::thread{sleeps}.join();
  if (name == "long_jumps" && setjmp(landing) == 0) long_jumps();                        // NOLINT(cert-err52-cpp)
  if (name == "long_jumps_in_turns" && setjmp(landing) == 0) long_jumps_in_turns(call);  // NOLINT(cert-err52-cpp)
  if (name == "begins_with_loop") begins_with_loop(7);
  if (name == "varies") varies(call);
  if (name == "forks" && ::fork() == 0) {
    sleeps();
    ::_exit(0);
  }
  if (name == "forks") ::wait(nullptr);
  try {
    if (name == "throws") throws();
  } catch (int) {
    std::putchar('.');
  }
  if (name == "sells" && sale_semaphore != 0) {
    PROBE("sale__start", "sale_semaphore");
    sleeps();
    PROBE("sale__done", "0");
  }
  if (name == "buys") {
    PROBE("buy__start", "0");
    sleeps();
    PROBE("buy__done", "0");
  }
}

/// Processes that take turns on a CPU and end one after another, with 100 calls in all.
static void run_siblings() {
  for (int child = 1; child <= 4; ++child) {
    if (::fork() != 0) continue;
    for (int call = 0; call < 10 * child; ++call) sleeps();
    ::_exit(0);
  }
  while (::wait(nullptr) > 0) {
  }
}

int main(int argc, char** argv) {
  if (argv[1] == std::string{"siblings"}) run_siblings();
  if (argv[1] == std::string{"exec_in_thread"}) {
    std::thread{[] {
      ::usleep(200'000);
      ::execlp("sleep", "sleep", "0.1", nullptr);
    }}.join();
  }
  if (argc > 2 && argv[2] == std::string{"until"}) {
    while (::access(argv[3], F_OK) != 0) run(argv[1]);
  } else {
    const int calls = argc > 2 ? std::stoi(argv[2]) : 100;
    for (int call = 0; call < calls; ++call) run(argv[1], call);
  }
  if (argv[1] == std::string{"long_jumps_in_turns"}) ::usleep(500'000);
  std::puts("done");
}
