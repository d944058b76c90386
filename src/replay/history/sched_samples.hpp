#pragma once

#include "perfdata/recording.hpp"
#include "perfdata/sample_fields.hpp"
#include "perfdata/tracepoint_field.hpp"
#include "replay/history/history.hpp"

namespace hodo::replay {

inline constexpr std::uint64_t no_record = UINT64_MAX;

/// The stack of a sample, by its record.
struct RecordedStack {
  static constexpr std::uint64_t no_digest = 0;

  std::uint64_t position = no_record;
  /// A hash of all that decides its frames and its thread's name. Most stacks repeat a few, and with this their records
  /// are not fetched again. A stack that must be unwound has none.
  std::uint64_t digest = no_digest;

  [[nodiscard]] bool exists() const { return position != no_record; }
};

/// What a sample or the record of a context switch says of the scheduler.
struct SchedSample : Moment {
  enum class Kind : std::uint8_t { other, switching, waking, look, switch_in, switch_out };

  std::uint64_t digest = RecordedStack::no_digest;
  Pid pid = no_pid;
  Tid tid = no_tid;
  Cpu cpu = no_cpu;
  std::uint32_t region = 0;  ///< Of a switch's record.
  // These two are ids of the first PID namespace.
  Tid previous = no_tid;  ///< The thread that leaves the CPU.
  Tid next = no_tid;      ///< The one that gets it, or is woken.
  Kind kind = Kind::other;
  bool is_preemption = false;
  bool in_interrupt = false;
  bool is_for_waits_alone = false;  ///< The kernel would not otherwise have taken it.

  [[nodiscard]] RecordedStack stack() const { return {position, digest}; }
};

/// The events of a recording that tell of the scheduler. Each is null if it was not recorded.
struct SchedEvents {
  explicit SchedEvents(const perfdata::Recording& recording);

  const Event* switches = nullptr;
  const Event* wakings = nullptr;
  const Event* looks = nullptr;
  perfdata::TracepointField flags, woken, previous, previous_state, next;
};

/// One worker's way from SAMPLE and SWITCH records to SchedSamples.
class alignas(64) SchedSampleReader {
 public:
  /// Unless it `keeps_addresses`, stacks of the same code have one digest, wherever each process has loaded it.
  SchedSampleReader(const perfdata::EventList& all, const SchedEvents& events, const History& history,
                    bool keeps_addresses)
      : all_{all}, events_{events}, keeps_addresses_{keeps_addresses}, threads_{history}, mappings_{history} {}

  /// Adds none if the record says nothing of use. A Moment would be passed through memory, and stall on each record.
  void read(const perfdata::RecordView& record, Timestamp time, std::uint64_t position,
            std::vector<SchedSample>& samples);

 private:
  /// A process repeats a few stacks, and finding their addresses' mappings costs more than hashing them.
  struct KnownDigest {
    std::uint64_t by_address = RecordedStack::no_digest;
    std::uint64_t by_code = RecordedStack::no_digest;
  };
  static constexpr unsigned known_bits = 12;

  void read_switch(const perfdata::RecordView& record, Timestamp time, std::uint64_t position,
                   SchedSample& sample) const;
  [[nodiscard]] std::uint64_t digest_of_fields(Moment moment);
  [[nodiscard]] std::uint64_t digest_by_code(std::uint64_t names, SpaceId space);

  const perfdata::EventList& all_;
  const SchedEvents& events_;
  bool keeps_addresses_;
  perfdata::SampleFields fields_;
  RecentThreads threads_;
  RecentMappings mappings_;
  std::array<KnownDigest, 1 << known_bits> known_;
};

}  // namespace hodo::replay
