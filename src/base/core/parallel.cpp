#include "base/core/parallel.hpp"

#include <sched.h>

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace hodo {

unsigned default_thread_count() {
  constexpr int most = 16;
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return most;  // More CPUs than the set holds.
  return static_cast<unsigned>(std::clamp(CPU_COUNT(&allowed), 1, most));
}

void parallel_for(unsigned workers, std::size_t count, const std::function<void(unsigned, std::size_t)>& task) {
  std::atomic<std::size_t> next{0};
  std::mutex mutex;
  std::exception_ptr failure;
  const auto work = [&](unsigned worker) {
    try {
      for (std::size_t index = next++; index < count; index = next++) task(worker, index);
    } catch (...) {
      next = count;
      const std::lock_guard lock{mutex};
      if (!failure) failure = std::current_exception();
    }
  };
  std::vector<std::thread> threads;
  for (unsigned worker = 1; worker < workers && worker < count; ++worker) {
    try {
      threads.emplace_back(work, worker);
    } catch (const std::system_error&) {
      break;  // At the limit on threads, those we have do the work.
    }
  }
  work(0);
  for (auto& thread : threads) thread.join();
  if (failure) std::rethrow_exception(failure);
}

void parallel_text(unsigned workers, std::size_t count,
                   const std::function<void(unsigned, std::size_t, TextBuffer&)>& task,
                   const std::function<void(std::string_view)>& consume) {
  struct alignas(64) Slot {
    TextBuffer text;
    bool ready = false;
  };
  std::vector<Slot> slots(2 * std::max(workers, 1U));
  std::mutex mutex;
  std::condition_variable advanced;
  std::size_t consumed = 0;
  bool consuming = false;
  bool failed = false;

  parallel_for(workers, count, [&](unsigned worker, std::size_t index) {
    std::unique_lock lock{mutex};
    advanced.wait(lock, [&] { return failed || index < consumed + slots.size(); });
    if (failed) return;
    try {
      Slot& mine = slots[index % slots.size()];
      lock.unlock();
      mine.text.clear();
      task(worker, index, mine.text);
      lock.lock();
      mine.ready = true;
      if (std::exchange(consuming, true)) return;  // Whoever is consuming will come to it.
      for (Slot* due = nullptr; (due = &slots[consumed % slots.size()])->ready; ++consumed, advanced.notify_all()) {
        lock.unlock();
        consume(due->text.view());
        lock.lock();
        due->ready = false;
      }
      consuming = false;
    } catch (...) {
      if (!lock) lock.lock();
      failed = true;
      advanced.notify_all();
      throw;
    }
  });
}

}  // namespace hodo
