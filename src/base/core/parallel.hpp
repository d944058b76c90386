#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace hodo {

/// The CPUs this process may run on, up to a number past which memory bandwidth is the limit.
[[nodiscard]] unsigned default_thread_count();

/// Moves a new thread off the caller's CPU, and leaves it free from there. In a VM an idle CPU looks taken, so the
/// scheduler often leaves the two on one CPU for several ticks.
void move_aside(std::jthread& thread);

/// As std::async, whose future waits when it is destroyed. At the limit on threads, `get` does the work.
template <std::invocable Work>
[[nodiscard]] auto in_background(Work work) {
  std::packaged_task<decltype(work())()> task{work};
  auto result = task.get_future();
  try {
    std::jthread thread{std::move(task)};
    move_aside(thread);
    return std::async(std::launch::deferred,
                      [thread = std::move(thread), result = std::move(result)]() mutable { return result.get(); });
  } catch (const std::system_error&) {
    return std::async(std::launch::deferred, work);
  }
}

/// Up to `workers` threads, the caller among them, for work that comes in many short rounds.
class ThreadPool {
 public:
  using Task = std::function<void(unsigned worker, std::size_t index)>;

  explicit ThreadPool(unsigned workers) : workers_{workers} {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  /// Calls `task` for each index below `count`, handed out in rising order. The first exception ends the round and is
  /// rethrown.
  void run(std::size_t count, const Task& task);

 private:
  void serve(unsigned worker);
  void await(const std::function<bool()>& is_over);
  void work(unsigned worker, const Task& task);

  unsigned workers_;
  std::vector<std::jthread> threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  const Task* task_ = nullptr;  ///< Null once a round has no more to hand out, so it need not wait for a late thread.
  std::size_t count_ = 0;
  bool is_ending_ = false;
  std::exception_ptr failure_;
  std::atomic<std::size_t> next_{0};
  std::atomic<unsigned> round_{0};
  std::atomic<unsigned> busy_{0};
};

/// For a single round.
inline void parallel_for(unsigned workers, std::size_t count, const ThreadPool::Task& task) {
  ThreadPool{workers}.run(count, task);
}

}  // namespace hodo
