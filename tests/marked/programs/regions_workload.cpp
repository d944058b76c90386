// Programs with known regions, for tests of the hodo command. The first argument picks one.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <hodo/regions.hpp>
#include <latch>
#include <string_view>
#include <thread>
#include <vector>

#include "regions/workloads.hpp"

namespace {

using hodo::test::fault_pages;

std::atomic<std::uint64_t> allocations;
bool allocator_has_markers = false;

void known_faults() {
  fault_pages(1);
  for (int call = 0; call < 10; ++call) {
    HODO_REGION("outer", 5);
    fault_pages(30);
    HODO_REGION("inner, \"quoted\"");
    fault_pages(70);
  }
}

void allow_only_exit() {
  std::array<sock_filter, 4> filter{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
                                     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                                     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)}};
  const sock_fprog program{filter.size(), filter.data()};
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
    ::_exit(EXIT_FAILURE);
}

/// Any system call kills it, and any allocation fails it.
[[noreturn]] void million_entries() {
  std::uint64_t before = 0;
  for (int call = 0; call < 1'000'000; ++call) {
    if (call == 1) {
      before = allocations;
      allow_only_exit();
    }
    HODO_REGION("hot", 1);
    hodo_region_begin("by-name");
    hodo_region_end("by-name", 1);
  }
  for (;;) ::syscall(SYS_exit_group, allocations == before ? 0 : 1);
}

void family() {
  HODO_REGION("parent");
  if (::fork() == 0) {
    known_faults();
    ::_exit(0);
  }
  ::wait(nullptr);
}

/// Each thread takes 1,000 page faults in 100 ms.
void steady_threads(bool side_by_side) {
  const auto work = [] {
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds{100};
    HODO_REGION("steady");
    fault_pages(1000);
    std::this_thread::sleep_until(end);
  };
  std::jthread first{work};
  if (!side_by_side) first.join();
  const std::jthread second{work};
}

void thread_for_each_request(int requests) {
  for (int request = 0; request < requests; ++request) {
    std::thread{[request] {
      HODO_REGION(request % 2 == 0 ? "even" : "odd");
      if (request % 100 == 0) fault_pages(3);
    }}.join();
  }
}

void many_threads(int count) {
  std::latch all_measured{count};
  std::latch may_end{1};
  std::vector<std::thread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int index = 0; index < count; ++index) {
    threads.emplace_back([&] {
      HODO_REGION("thread", 1);
      all_measured.count_down();
      may_end.wait();
    });
  }
  all_measured.wait();
  for (int file = 0; file < 50; ++file) {
    if (::open("/dev/null", O_RDONLY) < 0) ::_exit(1);
  }
  may_end.count_down();
  for (auto& thread : threads) thread.join();
}

/// Does one round of known work for each line of input, and answers it.
void serve_lines() {
  hodo::regions::allow_control();
  std::array<char, 64> line{};
  while (std::puts("ready") >= 0 && std::fflush(stdout) == 0 && std::fgets(line.data(), line.size(), stdin))
    known_faults();
}

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  if (!allocator_has_markers) return std::malloc(size);
  HODO_REGION("allocate", size);
  return std::malloc(size);
}
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return ::operator new(size); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "faults";
  if (mode == "million") million_entries();
  if (mode == "marked-allocator") {
    allocator_has_markers = true;
    ::operator delete(::operator new(1));
  }
  if (mode == "family") {
    family();
  } else if (mode == "threads") {
    many_threads(std::atoi(argv[2]));
  } else if (mode == "side-by-side" || mode == "in-turn") {
    steady_threads(mode == "side-by-side");
  } else if (mode == "requests") {
    thread_for_each_request(std::atoi(argv[2]));
  } else if (mode == "serve") {
    serve_lines();
  } else {
    known_faults();
  }
  if (mode == "closes-descriptors") {
    ::closefrom(3);
    ::usleep(1000);
    known_faults();
  }
  if (mode == "nap") {
    HODO_REGION("nap");
    ::usleep(50'000);
  }
  if (mode == "killed") {
    HODO_REGION("doomed");
    std::raise(SIGKILL);
  }
}
