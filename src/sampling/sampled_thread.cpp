#include "sampling/sampled_thread.hpp"

#include <linux/futex.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <mutex>

namespace hodo::sampling {

void SampledThread::HandlerLock::lock() noexcept {
  while (flag_.test_and_set(std::memory_order_acquire)) ::sched_yield();
}

SampledThread::SampledThread(const ThreadPlan& plan, const SamplerOptions& options, pid_t tid, std::uint64_t stream,
                             int wake_fd)
    : options_{options},
      tid_{tid},
      wake_fd_{wake_fd},
      buffers_{!options.on_overflow || options.on_batch || !options.output.empty()},
      final_totals_{plan} {
  if (buffers_) {
    filling_ = SampleBuffer{plan, options.buffer_samples, options.call_chain_depth};
    taken_ = SampleBuffer{plan, options.buffer_samples, options.call_chain_depth};
  }
  slot_.emplace([](void* self, void* interrupted) noexcept { static_cast<SampledThread*>(self)->on_trap(interrupted); },
                this);
  counters_.emplace(plan, ThreadSetup{tid, stream, {Interruption::Kind::trap, slot_->data()}});
}

void SampledThread::on_trap(void* interrupted) noexcept {
  const std::lock_guard guard{lock_};
  interrupted_ = interrupted;
  service();
  interrupted_ = nullptr;
  if (options_.hold && running_ && stage_ == Stage::handing_over) {
    wait_for_restart();
    service();
  }
  counters_->end_service();
}

void SampledThread::service() noexcept {
  counters_->begin_service();
  if (stage_ == Stage::restarting) {
    counters_->thaw();
    stage_ = Stage::sampling;
  }
  bool hands_over = false;
  while (const auto* overflow = counters_->next()) hands_over |= accept(*overflow);
  if (!hands_over) return;
  counters_->freeze();
  stage_ = Stage::handing_over;
  wake_consumer();
}

/// Returns whether the sample starts a hand-over.
bool SampledThread::accept(const Overflow& overflow) noexcept {
  const auto& counter = *overflow.counter;
  if (buffers_ && filling_.full()) {
    counters_->discard(overflow);
    return false;
  }
  if (options_.on_overflow) {
    counters_->pause();
    std::array<std::uint64_t, max_set_size> companions;
    Sample sample = to_sample(overflow, companions);
    sample.context = interrupted_;
    options_.on_overflow(sample);
  }
  if (buffers_) filling_.add(overflow);
  const bool hands_over = counter.notify || (buffers_ && filling_.full());
  if (hands_over) counters_->hand_over(counter);
  // A file takes samples at any time, and so need not wait for a full buffer.
  const bool only_writes = !options_.output.empty() && !options_.on_batch;
  if (only_writes && filling_.overflows().size() == options_.buffer_samples / 4) wake_consumer();
  return hands_over && buffers_;
}

void SampledThread::wait_for_restart() noexcept {
  held_ = 1;
  lock_.unlock();
  while (held_ != 0) ::syscall(SYS_futex, &held_, FUTEX_WAIT_PRIVATE, 1, nullptr);
  lock_.lock();
}

void SampledThread::release_hold() noexcept {
  if (held_.exchange(0) != 0) ::syscall(SYS_futex, &held_, FUTEX_WAKE_PRIVATE, 1);
}

void SampledThread::wake_consumer() const noexcept { ::eventfd_write(wake_fd_, 1); }

void SampledThread::start() noexcept {
  const std::lock_guard guard{lock_};
  if (!counters_ || running_) return;
  if (stage_ == Stage::taken) stage_ = Stage::restarting;
  service();
  running_ = true;
  counters_->set_running(true);
  counters_->end_service();
}

void SampledThread::stop() noexcept {
  const std::lock_guard guard{lock_};
  if (!counters_ || !running_) return;
  running_ = false;
  counters_->set_running(false);
  service();
  counters_->end_service();
  release_hold();
}

void SampledThread::close() noexcept {
  if (!counters_) return;
  stop();
  slot_.reset();
  final_totals_.add(counters_->totals());
  counters_.reset();
}

SampleBuffer& SampledThread::take() noexcept {
  taken_.clear();
  const std::lock_guard guard{lock_};
  std::swap(filling_, taken_);
  if (stage_ == Stage::handing_over) stage_ = Stage::taken;
  return taken_;
}

void SampledThread::restart() noexcept {
  const std::lock_guard guard{lock_};
  if (!counters_ || stage_ != Stage::taken) return;
  stage_ = Stage::restarting;
  release_hold();
  // Counters can be set exactly only while their thread is not running its own code. Another thread that was not held
  // therefore restarts itself, at its next overflow.
  if (tid_ != ::gettid()) return;
  service();
  counters_->end_service();
}

void SampledThread::add_totals_to(Totals& totals) {
  const std::lock_guard guard{lock_};
  totals.add(counters_ ? counters_->totals() : final_totals_);
}

}  // namespace hodo::sampling
