// Leaves three nested calls 1,000 times by longjmp and 50 times by an exception.

#include <csetjmp>

namespace {

std::jmp_buf landing;
volatile int sink;

}  // namespace

extern "C" {

[[gnu::noinline]] void leave(bool by_exception) {
  if (by_exception) throw 1;
  if (sink >= 0) std::longjmp(landing, 1);
}

[[gnu::noinline]] void descend(int depth, bool by_exception) {
  if (depth == 0) {
    leave(by_exception);
  } else {
    descend(sink + depth - 1, by_exception);
  }
  sink = 0;
}
}

int main() {
  static int round;  // A local would not survive the long jump.
  for (round = 0; round < 1050; ++round) {
    try {
      if (setjmp(landing) == 0) descend(sink + 1, round >= 1000);
    } catch (int) {
      sink = 0;
    }
  }
}
