#pragma once

#include "replay/history/wait_finder.hpp"
#include "replay/resolve/sample_reader.hpp"

namespace hodo::replay {

/// One worker's way from waits to samples of the event "off-cpu", whose periods are nanoseconds.
class alignas(64) WaitReader {
 public:
  WaitReader(const perfdata::Recording& recording, SampleReader& reader, const Event& event);

  /// Starts to fetch its records, which another worker read, and long ago.
  [[gnu::always_inline]] void expect(const Wait& wait) const {
    for (const RecordedStack stack : {wait.stack, wait.waker_stack}) {
      if (stack.exists() && !knows(stack)) recording_.expect_record(stack.position);
    }
  }
  /// The time for which the thread was blocked, under the kernel's function that made it wait.
  void read_blocked(const Wait& wait, SampleSink& sink);
  /// The time for which it was ready to run, under "[runnable]".
  void read_runnable(const Wait& wait, SampleSink& sink);

 private:
  /// What the name of a kernel function says of a wait or a waking that passes through it.
  struct Clues {
    bool is_known = false;
    bool is_scheduler = false;
    bool polls = false;
    bool ends_thread = false;
    bool serves_interrupt = false;
    bool serves_timer = false;
    perfdata::WaitCause cause = perfdata::WaitCause::unknown;
    std::string_view system_call;
  };

  /// A recorded stack and what it says. Most waits and wakings repeat a few, so those are resolved once.
  struct KnownStack {
    std::uint64_t digest = RecordedStack::no_digest;  ///< None if it cannot be used again.
    std::vector<ResolvedAddress> frames;
    std::size_t scheduler_frames = 0;
    Clues of_wait;  ///< `is_known` if the kernel's frames have names.
    Clues of_waking;
    const Comm* comm = nullptr;
  };

  static constexpr std::size_t known_count = 1024;

  [[nodiscard]] bool knows(RecordedStack stack) const {
    return stack.digest != RecordedStack::no_digest && known_stacks_[stack.digest % known_count].digest == stack.digest;
  }
  [[nodiscard]] const Clues& clues_of(const Location& location) {
    const bool is_known = location.index < clues_.size() && clues_[location.index].is_known;
    return is_known ? clues_[location.index] : find_clues(location);
  }
  [[nodiscard]] const Clues& find_clues(const Location& location);
  /// Null if there is none. Valid until the next call.
  [[nodiscard]] const KnownStack* stack_at(RecordedStack stack);
  void study(const Sample& sample, KnownStack& known);
  /// Sets `sample_` and `stack_`, unless they are of this wait already.
  void resolve(const Wait& wait);
  void find_cause(const Wait& wait);
  /// Returns the clues of its stack together.
  Clues find_waker(const Wait& wait);
  void give(Timestamp start, Timestamp end, Cpu cpu, std::span<const ResolvedAddress> stack, SampleSink& sink);

  const perfdata::Recording& recording_;
  SampleReader& reader_;
  const Event& event_;
  const Location& no_stack_;
  const Location& runnable_;
  std::vector<Clues> clues_;  ///< By Location::index.
  std::pair<std::uint32_t, Timestamp> resolved_{UINT32_MAX, {}};
  std::vector<KnownStack> known_stacks_{known_count};  ///< By their digests.
  Clues own_clues_;                                    ///< Of `stack_`.
  Sample sample_;
  perfdata::SampleFields fields_;
  store::WaitDetails details_;
  std::vector<ResolvedAddress> stack_;  ///< After a spare entry.
};

}  // namespace hodo::replay
