// usage: crowd threads|processes COUNT [FILE]
// Starts that many, and each writes once to a word at a fixed address, which a breakpoint can count exactly. Threads
// are all alive at once; processes come 100 at a time. With FILE, it creates "ready" when half of the threads exist,
// writes nothing until FILE exists, and creates "over" at the end. Without arguments, it prints the word's address.

#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

volatile long watched;
pthread_barrier_t everyone;

void await(const char* file) {
  if (file == nullptr) return;
  close(creat("ready", 0600));
  while (access(file, F_OK) != 0) usleep(2000);
}

void* write_once(void* /*unused*/) {
  pthread_barrier_wait(&everyone);
  watched = 1;
  return nullptr;
}

void run_threads(unsigned count, const char* file) {
  pthread_attr_t small_stack;
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, 128 << 10);
  pthread_barrier_init(&everyone, nullptr, count);
  std::vector<pthread_t> threads(count);
  for (unsigned index = 0; index < count; ++index) {
    if (index == count / 2) await(file);
    if (pthread_create(&threads[index], &small_stack, write_once, nullptr) != 0) std::abort();
  }
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
}

void run_processes(unsigned count, const char* file) {
  await(file);
  for (unsigned index = 0; index < count; ++index) {
    const pid_t child = fork();
    if (child == 0) {
      watched = 1;
      _exit(0);
    }
    if (child < 0) std::abort();
    if (index % 100 == 99 || index + 1 == count) {
      while (wait(nullptr) > 0) {
      }
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return std::printf("%p", const_cast<long*>(&watched)) < 0;
  alarm(300);
  const auto run = std::string{argv[1]} == "threads" ? run_threads : run_processes;
  run(static_cast<unsigned>(std::stoul(argv[2])), argv[3]);
  if (argv[3] != nullptr) close(creat("over", 0600));
}
