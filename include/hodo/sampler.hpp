// A program samples its own threads, with control over every period. See docs/sampling.md.
#pragma once

#include <hodo/api.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <hodo/error.hpp>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace hodo {

/// An event whose count is stored in another's samples.
struct Companion {
  std::string event;
  bool cumulative = false;  ///< The thread's total so far, instead of the change since the previous sample.
};

/// An event that takes a sample each time its period has passed. Each thread has its own periods.
struct SamplingCounter {
  std::string event;               ///< As for `hodo stat -e`. User mode only, unless a modifier says otherwise.
  std::uint64_t period = 0;        ///< The steady period.
  std::uint64_t first_period = 0;  ///< 0 means `period`. It is never randomised.
  std::uint64_t long_period = 0;   ///< Used once after this counter causes a hand-over. 0 means `period`.
  std::uint64_t random_mask = 0;   ///< Each later period grows by a random number AND this mask.
  std::uint64_t seed = 0;          ///< Equal seeds give equal periods.
  std::uint64_t tag = 0;           ///< Returned with each sample.
  std::uint64_t switch_after = 0;  ///< Overflows in one turn after which the next set takes over. 0 means never.
  bool notify = false;             ///< Hands over at every overflow, not only when the buffer is full.
  std::vector<Companion> companions{};
};

/// Counters that run together. Sets take turns, in order.
struct SamplingSet {
  std::vector<SamplingCounter> counters;
  std::chrono::nanoseconds timeout{0};  ///< A turn's length in the thread's CPU time; not with `switch_after`.
};

struct Sample {
  std::uint64_t ip = 0;
  std::uint64_t data_address = 0;  ///< For page faults, breakpoints and precise memory events.
  std::uint64_t time_ns = 0;       ///< CLOCK_MONOTONIC.
  std::uint64_t period = 0;        ///< The events since this counter's previous sample in this thread, as counted.
  std::uint64_t tag = 0;
  std::int32_t pid = 0;
  std::int32_t tid = 0;
  std::uint32_t cpu = 0;
  std::uint32_t set = 0;
  std::uint32_t counter = 0;                    ///< Its place in the set.
  std::span<const std::uint64_t> companions{};  ///< In the order in which they were asked for.
  std::span<const std::uint64_t> call_chain{};  ///< User code by frame pointers, innermost first.
  /// In `on_overflow`, the `ucontext_t` of the interrupted thread; null for a sample that was found on stopping.
  void* context = nullptr;
};

struct SamplerOptions {
  std::vector<SamplingSet> sets;
  std::size_t buffer_samples = 4096;  ///< For each thread.
  std::uint16_t call_chain_depth = 0;
  /// A hand-over suspends a thread's sampling until the restart. With `hold` it suspends the thread too, wherever it
  /// is, so that no event goes uncovered. The consumer must then need no lock that the thread may own.
  bool hold = false;

  /// Gets every sample at once, in a signal handler on the measured thread, with that thread's counters stopped.
  /// It may do only what is async-signal-safe: no allocation, locks, stdio, exceptions or calls to the Sampler.
  /// Its return is the restart. With this callback alone, nothing is buffered.
  std::function<void(const Sample&)> on_overflow{};
  /// Gets the samples at each hand-over, on a thread of the library, and the rest in `stop`. Calls never overlap. It
  /// may allocate, lock and do I/O, but not call the Sampler. An exception ends delivery and comes out of `stop`.
  std::function<void(std::span<const Sample>)> on_batch{};
  /// A perf.data file that a thread of the library writes the samples to.
  std::string output{};
};

struct SamplingSummary {
  /// `count` is `sampled`, plus `uncovered`, plus each thread's events after its last sample.
  struct Counter {
    std::uint64_t samples = 0;
    std::uint64_t count = 0;      ///< Events while its set ran.
    std::uint64_t sampled = 0;    ///< The sum of the samples' periods.
    std::uint64_t uncovered = 0;  ///< Events while sampling awaited a restart.
    std::uint64_t scaled = 0;     ///< `count`, extrapolated to the time of all sets.
  };
  struct Set {
    std::uint64_t activations = 0;
    std::uint64_t time_ns = 0;  ///< CPU time, over all threads.
    std::vector<Counter> counters;
  };

  std::vector<Set> sets;
  std::vector<Warning> warnings;
};

/// Any thread may call any method. The library handles SIGTRAP, and passes on those that are not its own.
/// Failures throw hodo::Error.
class HODO_API Sampler {
 public:
  explicit Sampler(SamplerOptions options);
  Sampler(Sampler&& other) noexcept;
  Sampler& operator=(Sampler&& other) noexcept;
  /// Stops, and finishes `output`.
  ~Sampler();

  /// Samples a thread of this process, by default the caller, whenever the sampler is started.
  void add_thread(std::int32_t tid = 0);
  /// Frees a thread's counters. Its samples and totals stay.
  void remove_thread(std::int32_t tid = 0);

  /// Starts or resumes sampling. If no thread was ever added, it adds the caller.
  void start();
  /// Pauses sampling, and delivers what is buffered to `on_batch` and `output`.
  void stop();

  // Without `on_batch` and `output`, the program collects the samples itself:

  /// Returns true as soon as a hand-over awaits `take`, or false after `timeout`.
  bool wait(std::chrono::milliseconds timeout);
  /// Empties every thread's buffer. The samples are valid until the next call.
  std::span<const Sample> take();
  /// Resumes the threads whose hand-over `take` has collected.
  void restart();

  [[nodiscard]] SamplingSummary summary() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace hodo
