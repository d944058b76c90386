// Usage: deep_stacks plain|deep|signal|clock|wait
// Spends CPU time at the end of known stacks. It is built with no frame pointers.
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <string_view>

namespace {

volatile std::uint64_t sink;

std::int64_t cpu_milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

}  // namespace

extern "C" {

[[gnu::always_inline]] inline void inlined_step() {
  for (int i = 0; i < 200'000; ++i) sink = sink * 3 + 1;
}

[[gnu::noinline]] void burn() {
  for (const auto end = cpu_milliseconds() + 200; cpu_milliseconds() < end;) inlined_step();
}

[[gnu::noinline]] void descend(int depth) {
  volatile char frame[200];
  frame[depth % 200] = 1;
  depth == 0 ? burn() : descend(depth - 1);
  sink = sink + static_cast<std::uint64_t>(frame[depth % 200]);
}

[[gnu::noinline]] void handler(int /*number*/) {
  descend(1);
  sink = 0;
}

[[gnu::noinline]] void read_clock() {
  timespec now{};
  for (const auto end = cpu_milliseconds() + 200; cpu_milliseconds() < end;) {
    for (int i = 0; i < 10'000; ++i) clock_gettime(CLOCK_MONOTONIC, &now);
  }
}

[[gnu::noinline]] void doze() {
  const timespec pause{0, 800'000'000};
  sink = static_cast<std::uint64_t>(nanosleep(&pause, nullptr));
}
}

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode == "signal") {
    std::signal(SIGUSR1, handler);
    std::raise(SIGUSR1);
  } else if (mode == "clock") {
    read_clock();
  } else {
    descend(mode == "deep" ? 100 : 3);
  }
  if (mode == "wait") doze();
  // Exit handlers run under code that has no unwind data, so a sample there would have inferred frames.
  std::_Exit(0);
}
