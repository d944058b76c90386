#pragma once

#include "perfdata/sample_fields.hpp"
#include "perfdata/tracepoint_field.hpp"
#include "probes/call_matcher.hpp"
#include "probes/probe_plan.hpp"

namespace hodo::probes {

/// What the samples of one event are.
struct HitSource {
  enum class Kind : std::uint8_t { none, breakpoint, uprobe, system_call_entry, system_call_exit };

  Kind kind = Kind::none;
  std::size_t place = 0;            ///< Of a breakpoint.
  perfdata::TracepointField field;  ///< A uprobe's place, or a system call's number.
};

/// Puts the records of all CPUs in order, follows each thread's amounts, and gives the hits to a CallMatcher.
class HitReader {
 public:
  HitReader(ProbePlan& plan, std::function<void(const Call&)> take)
      : plan_{plan}, places_{plan.places()}, matcher_{std::move(take)} {}

  /// `counters` is how many of the values that it reads, the last ones, are wanted.
  void add_event(const perf_event_attr& attr, std::span<const std::uint64_t> ids, HitSource source,
                 std::size_t counters);
  /// All that the rings held. Those that may be newer than one still to come are held back.
  void add_round(Bytes records);
  /// The events have stopped.
  void flush();

  [[nodiscard]] std::string thread_name(Tid tid) const;
  [[nodiscard]] std::uint64_t lost_records() const { return lost_records_; }

 private:
  struct Thread {
    Amounts amounts;
    Timestamp running_since{};
    Cpu cpu = no_cpu;
    std::string name;
  };
  struct Pending {
    Timestamp time{};
    std::uint32_t offset = 0;
    bool is_held = false;  ///< It is in `held_`, and not among the round's records.
  };

  void take(const perfdata::RecordView& record, Timestamp time);
  void take_sample(const perfdata::RecordView& record);
  [[nodiscard]] Thread& thread_of(Tid tid);
  [[nodiscard]] static const Amounts& advance(Thread& thread, Timestamp now);
  [[nodiscard]] RegionIndex region_of_system_call(std::uint64_t number);
  void cut_all(Timestamp now);

  ProbePlan& plan_;
  std::vector<std::span<const Site>> places_;
  CallMatcher matcher_;
  perfdata::EventList events_;
  std::vector<HitSource> sources_;
  std::size_t counters_ = 0;
  perfdata::SampleFields fields_;
  std::vector<Pending> pending_;
  std::vector<std::byte> held_;
  std::vector<std::byte> still_held_;
  Timestamp newest_{};
  HashMap<Tid, Thread> threads_;
  HashMap<std::uint64_t, RegionIndex> system_calls_;
  std::uint64_t lost_records_ = 0;
};

}  // namespace hodo::probes
