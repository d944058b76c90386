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
    if (wait.stack.exists() && !knows(waiters_, wait.stack)) recording_.expect_record(wait.stack.position);
    if (wait.waker_stack.exists() && !knows(wakers_, wait.waker_stack))
      recording_.expect_record(wait.waker_stack.position);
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
    std::vector<ResolvedAddress> runnable_frames;  ///< The marker in place of the kernel's.
    std::size_t scheduler_frames = 0;
    Clues of_wait;  ///< `is_known` if the kernel's frames have names.
    Clues of_waking;
    const Comm* comm = nullptr;
  };

  /// Far more slots than a program has usual stacks, so that few of those share one.
  static constexpr unsigned slot_bits = 13;
  using KnownStacks = std::array<std::unique_ptr<KnownStack>, 1 << slot_bits>;

  [[nodiscard]] static std::size_t slot_of(RecordedStack stack) { return stack.digest >> (64 - slot_bits); }
  [[nodiscard]] static bool knows(const KnownStacks& stacks, RecordedStack stack) {
    const KnownStack* known = stacks[slot_of(stack)].get();
    return known != nullptr && known->digest == stack.digest && stack.digest != RecordedStack::no_digest;
  }
  [[nodiscard]] const Clues& clues_of(const Location& location) {
    const bool is_known = location.index < clues_.size() && clues_[location.index].is_known;
    return is_known ? clues_[location.index] : find_clues(location);
  }
  [[nodiscard]] const Clues& find_clues(const Location& location);
  /// `no_stack_` if there is none. Valid until the next call with these `stacks`.
  [[nodiscard]] const KnownStack& stack_in(KnownStacks& stacks, RecordedStack stack);
  void study(const Sample& sample, KnownStack& known);
  /// Sets `sample_` and `stack_`, unless they are of this wait already.
  void resolve(const Wait& wait);
  void find_cause(const Wait& wait);
  /// Returns its stack.
  const KnownStack& find_waker(const Wait& wait);
  void give(Timestamp start, Timestamp end, Cpu cpu, std::span<const ResolvedAddress> stack, SampleSink& sink);

  const perfdata::Recording& recording_;
  SampleReader& reader_;
  const Event& event_;
  const Location& runnable_;
  std::vector<Clues> clues_;  ///< By Location::index.
  std::pair<std::uint32_t, Timestamp> resolved_{UINT32_MAX, {}};
  KnownStack no_stack_;
  KnownStacks waiters_;
  KnownStacks wakers_;
  const KnownStack* stack_ = &no_stack_;
  perfdata::SampleFields fields_;
  store::WaitDetails details_;
  Sample sample_{.event = &event_, .fields = &fields_, .wait = &details_};
};

}  // namespace hodo::replay
