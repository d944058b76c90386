// Resumes a coroutine three times, leaves it suspended inside a nested call, and then works for far longer.

#include <ucontext.h>

#include <array>

namespace {

ucontext_t home;
ucontext_t away;
volatile int sink;

}  // namespace

extern "C" {

[[gnu::noinline]] void yield() {
  swapcontext(&away, &home);
  sink = 0;
}

[[gnu::noinline]] void generator() {
  for (;;) yield();
}

[[gnu::noinline]] void work() {
  for (int step = 0; step < 200'000; ++step) sink = step;
}
}

int main() {
  static std::array<char, 1 << 16> stack;
  getcontext(&away);
  away.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size()};
  makecontext(&away, generator, 0);
  for (int round = 0; round < 3; ++round) swapcontext(&home, &away);
  work();
  sink = 0;
}
