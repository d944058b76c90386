#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <hodo/sampler.hpp>
#include <optional>

#include "sampling/sample_buffer.hpp"
#include "sampling/thread_counters.hpp"
#include "sampling/trap_slot.hpp"

namespace hodo::sampling {

/// A thread of this process that services its own counters from a SIGTRAP handler, and hands its samples over to a
/// consumer. Callers have SIGTRAP blocked, since the handler takes the same lock.
class SampledThread {
 public:
  /// Each hand-over writes to `wake_fd`, an eventfd.
  SampledThread(const ThreadPlan& plan, const SamplerOptions& options, pid_t tid, std::uint64_t stream, int wake_fd);
  ~SampledThread() { close(); }

  [[nodiscard]] pid_t tid() const noexcept { return tid_; }
  [[nodiscard]] bool is_closed() const noexcept { return !counters_; }
  [[nodiscard]] bool is_handing_over() const noexcept { return stage_ == Stage::handing_over; }

  void start() noexcept;
  void stop() noexcept;
  /// Frees the counters. The samples and totals stay.
  void close() noexcept;

  /// The samples since the last call, valid until the next.
  [[nodiscard]] SampleBuffer& take() noexcept;
  /// Ends a hand-over whose samples have been taken.
  void restart() noexcept;
  void add_totals_to(Totals& totals);

 private:
  enum class Stage : std::uint8_t { sampling, handing_over, taken, restarting };

  /// A mutex that a signal handler may take. Nobody allocates or sleeps while holding it.
  class HandlerLock {
   public:
    void lock() noexcept;
    void unlock() noexcept { flag_.clear(std::memory_order_release); }

   private:
    std::atomic_flag flag_;
  };

  void on_trap(void* interrupted) noexcept;
  void service() noexcept;
  [[nodiscard]] bool accept(const Overflow& overflow) noexcept;
  void wait_for_restart() noexcept;
  void release_hold() noexcept;
  void wake_consumer() const noexcept;

  const SamplerOptions& options_;
  const pid_t tid_;
  const int wake_fd_;
  const bool buffers_;

  HandlerLock lock_;
  std::atomic<Stage> stage_{Stage::sampling};
  std::atomic<std::uint32_t> held_{0};  ///< A futex.
  bool running_ = false;
  void* interrupted_ = nullptr;  ///< The ucontext_t, during a trap.
  SampleBuffer filling_;
  SampleBuffer taken_;
  Totals final_totals_;
  std::optional<TrapSlot> slot_;
  std::optional<ThreadCounters> counters_;
};

}  // namespace hodo::sampling
