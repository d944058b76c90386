// 500 marked requests, of which two stall for 30 ms.
#include <unistd.h>

#include <hodo/regions.hpp>

extern "C" [[gnu::noinline]] void stall() {
  ::usleep(30'000);
  asm volatile("");
}

int main() {
  for (int request = 0; request < 500; ++request) {
    HODO_REGION("request");
    if (request % 250 == 7) stall();
    HODO_REGION("inner");
    ::usleep(50);
  }
}
