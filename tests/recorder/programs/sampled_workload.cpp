// What the recorder's tests measure. usage: sampled_workload MODE [NUMBER...]; each mode is described at its function.
// It is linked at a fixed address, so that a breakpoint on `watched` can be named before it runs.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>
#include <thread>
#include <vector>

namespace {

std::array<volatile long, 8> watched;

[[gnu::always_inline]] inline void use_cpu(long milliseconds) {
  const auto now_ms = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  };
  for (const long end = now_ms() + milliseconds; now_ms() < end;) {
    for (int turn = 0; turn < 200'000; ++turn) asm volatile("");
  }
}

}  // namespace

// Each has its own constant, so that the compiler cannot merge them.
#define HODO_WORK(name, mark)                                 \
  extern "C" [[gnu::noinline]] void name(long milliseconds) { \
    use_cpu(milliseconds);                                    \
    asm volatile("" ::"r"(mark));                             \
  }
HODO_WORK(early_work, 1)
HODO_WORK(late_work, 2)
HODO_WORK(child_work, 3)
HODO_WORK(paused_work, 4)

extern "C" [[gnu::noinline]] void write_left() {
  watched[0] = 1;
  asm volatile("nop");
}
extern "C" [[gnu::noinline]] void write_right() {
  watched[0] = 2;
  asm volatile("nop");
}

namespace {

/// `count` writes to the first watched word, by two functions in turn, and twice as many to each of `others` more.
void alternate(long count, long others = 0) {
  for (long turn = 0; turn < count; ++turn) {
    for (std::size_t other = 1; other <= static_cast<std::size_t>(others); ++other) {
      watched[other] = 1;
      watched[other] = 2;
    }
    turn % 2 == 0 ? write_left() : write_right();
  }
}

/// Runs `work` in this thread, in another with every signal blocked, and in a child process.
template <class Work>
void in_family(Work work) {
  const pid_t child = fork();
  if (child == 0) {
    work(2);
    _exit(0);
  }
  std::thread other{[&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    work(1);
  }};
  work(0);
  other.join();
  waitpid(child, nullptr, 0);
}

void touch_pages(long count) {
  const auto size = static_cast<std::size_t>(count * getpagesize());
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(pages, size, MADV_NOHUGEPAGE);
  for (long page = 0; page < count; ++page) static_cast<volatile char*>(pages)[page * getpagesize()] = 1;
}

void wait_for_file(const char* name) {
  while (access(name, F_OK) != 0) usleep(2000);
}

/// Has a busy thread from the start. Once the file "go" exists it starts another and then creates "done".
[[noreturn]] void serve() {
  alarm(120);
  std::thread{[] {
    for (;; usleep(4000)) early_work(2);
  }}.detach();
  std::thread{[] {
    for (;; usleep(1000)) std::thread{[] {}}.join();
  }}.detach();
  close(creat("ready", 0600));
  wait_for_file("go");
  std::thread{late_work, 60}.join();
  close(creat("done", 0600));
  for (;;) pause();
}

/// Works while paused, while enabled and while paused again, by the FIFOs "ctl" and "ack".
void run_phases() {
  const int commands = open("ctl", O_WRONLY);
  const int acknowledgements = open("ack", O_RDONLY);
  const auto command = [&](const std::string& line) {
    std::array<char, 5> answer{};
    if (write(commands, line.data(), line.size()) < 0 || read(acknowledgements, answer.data(), answer.size()) < 0 ||
        std::string{answer.data()} != "ack\n") {
      std::abort();
    }
  };
  paused_work(20);
  command("enable\n");
  late_work(20);
  command("disable\n");
  paused_work(20);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  const auto number = [&](int index) { return argc > index + 2 ? std::stol(argv[index + 2]) : 0; };
  const auto work_by_role = std::array{early_work, late_work, child_work};
  if (mode == "address") {
    std::printf("%p", const_cast<long*>(&watched.at(static_cast<std::size_t>(number(0)))));
  } else if (mode == "spin") {  // MILLISECONDS [STATUS], where a negative status is a signal.
    early_work(number(0));
    return number(1) < 0 ? std::raise(static_cast<int>(-number(1))) : static_cast<int>(number(1));
  } else if (mode == "spin-family") {
    in_family([&](std::size_t role) { work_by_role.at(role)(number(0)); });
  } else if (mode == "writes") {
    alternate(number(0), number(1));
  } else if (mode == "writes-family") {
    in_family([&](std::size_t) { alternate(number(0)); });
  } else if (mode == "writes-until-go") {
    close(creat("ready", 0600));
    while (access("go", F_OK) != 0) alternate(100);
  } else if (mode == "exec-from-thread") {
    std::thread{[&] { execl("/proc/self/exe", argv[0], "writes", argv[2], nullptr); }}.join();
  } else if (mode == "threads") {  // That many, all alive at once.
    std::vector<std::jthread> threads;
    for (long index = 0; index < number(0); ++index) threads.emplace_back(wait_for_file, "go");
    close(creat("go", 0600));
  } else if (mode == "faults") {
    touch_pages(number(0));
  } else if (mode == "serve") {
    serve();
  } else if (mode == "phases") {
    run_phases();
  } else {
    return 2;
  }
}
