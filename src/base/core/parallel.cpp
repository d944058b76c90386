#include "base/core/parallel.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <utility>

namespace hodo {

unsigned default_thread_count() {
  constexpr int most = 16;
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return most;  // More CPUs than the set holds.
  return static_cast<unsigned>(std::clamp(CPU_COUNT(&allowed), 1, most));
}

void move_aside(std::jthread& thread) {
  cpu_set_t allowed;
  const int here = ::sched_getcpu();
  if (here < 0 || ::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(static_cast<std::size_t>(here), &others);
  if (::pthread_setaffinity_np(thread.native_handle(), sizeof others, &others) == 0)
    ::pthread_setaffinity_np(thread.native_handle(), sizeof allowed, &allowed);
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock{mutex_};
    is_ending_ = true;
    ++round_;
  }
  changed_.notify_all();
  for (auto& thread : threads_) thread.join();
}

void ThreadPool::run(std::size_t count, const Task& task) {
  std::unique_lock lock{mutex_};
  task_ = &task;
  count_ = count;
  next_ = 0;
  ++round_;
  lock.unlock();
  changed_.notify_all();
  try {
    for (auto worker = static_cast<unsigned>(threads_.size()) + 1; worker < workers_ && worker < count; ++worker)
      move_aside(threads_.emplace_back([this, worker] { serve(worker); }));
  } catch (const std::exception&) {
    workers_ = 1;  // At the limit on threads, those we have do the work.
  }
  work(0, task);
  lock.lock();
  task_ = nullptr;
  lock.unlock();
  await([&] { return busy_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::serve(unsigned worker) {
  for (;;) {
    std::unique_lock lock{mutex_};
    if (is_ending_) return;
    const unsigned round = round_;
    const Task* const task = task_;
    if (task != nullptr) ++busy_;
    lock.unlock();
    if (task != nullptr) {
      work(worker, *task);
      lock.lock();
      --busy_;
      lock.unlock();
      changed_.notify_all();
    }
    await([&] { return round_ != round; });
  }
}

/// A CPU that has gone idle is slow to wake, above all in a VM, so a short wait is spent awake.
void ThreadPool::await(const std::function<bool()>& is_over) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds{200};
  while (!is_over() && std::chrono::steady_clock::now() < end) std::this_thread::yield();
  std::unique_lock lock{mutex_};
  changed_.wait(lock, is_over);
}

void ThreadPool::work(unsigned worker, const Task& task) {
  try {
    for (std::size_t index = next_++; index < count_; index = next_++) task(worker, index);
  } catch (...) {
    next_ = count_;
    const std::lock_guard lock{mutex_};
    if (!failure_) failure_ = std::current_exception();
  }
}

}  // namespace hodo
