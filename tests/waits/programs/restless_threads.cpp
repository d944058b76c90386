// Threads and processes that spin, sleep, lock, rename, migrate, fork and exec, as the seed has it.
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

void spin(unsigned microseconds) {
  for (const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds{microseconds};
       std::chrono::steady_clock::now() < end;) {
  }
}

void live(unsigned long seed) {
  static std::mutex lock;
  std::minstd_rand random{static_cast<std::minstd_rand::result_type>(seed + 1)};
  random.discard(3);
  for (int step = 0; step < 25; ++step) {
    const auto microseconds = static_cast<unsigned>(random() % 4000);
    switch (random() % 6) {
      case 0: spin(microseconds); break;
      case 1: ::usleep(microseconds); break;
      case 2: {
        const std::lock_guard held{lock};
        spin(microseconds);
        break;
      }
      case 3: ::prctl(PR_SET_NAME, microseconds % 2 == 0 ? "even" : "odd"); break;
      case 4: {
        cpu_set_t cpus{};
        CPU_SET(microseconds % std::thread::hardware_concurrency(), &cpus);
        ::sched_setaffinity(0, sizeof cpus, &cpus);
        break;
      }
      default:
        const pid_t child = ::fork();
        if (child == 0 && microseconds % 2 == 0) ::execlp("sleep", "sleep", "0.003", nullptr);
        if (child == 0) ::_exit(0);
        ::waitpid(child, nullptr, 0);
    }
  }
}

}  // namespace

int main(int /*argc*/, char** argv) {
  std::vector<std::jthread> threads;
  for (unsigned long index = 0; index < 4; ++index) threads.emplace_back(live, std::stoul(argv[1]) * 4 + index);
}
