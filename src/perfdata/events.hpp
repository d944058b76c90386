#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/core/hash_map.hpp"
#include "perfdata/records.hpp"

namespace hodo::perfdata {

/// An event's index in its recording's list.
enum class EventId : std::uint32_t {};

/// The attr type of events that only a trace decoder makes, and their configs.
inline constexpr std::uint32_t synthesized_type = 0x80000000;
enum class Synthesized : std::uint64_t {
  ptwrite,
  mwait,
  power_entry,
  execution_stop,
  power_exit,
  core_ratio,
  psb,
  control_flow
};

struct Event {
  EventId id{};
  perf_event_attr attr{};  ///< Fields that the file lacks are 0.
  std::string name;
  std::vector<std::uint64_t> sample_ids;  ///< The kernel's ids for its descriptors.
  bool is_wait = false;       ///< Its samples are not recorded: each is a time for which a thread was off its CPU.
  bool serves_waits = false;  ///< Our recorder sampled it only to give the waits their stacks and wakers.
  /// Its user chains were unwound while recording, so their addresses lie inside the calls and not after them.
  bool was_unwound = false;
  /// perf's own --off-cpu. Newer versions put each sample's thread, period and stack into its raw data.
  bool is_perfs_off_cpu = false;

  std::uint32_t earlier_namesakes = 0;
  // Of a count, as `perf stat record` stores them.
  std::string unit{};
  double scale = 1;

  /// "cycles#2" for the second event named "cycles".
  [[nodiscard]] std::string unique_name() const {
    return earlier_namesakes == 0 ? name : name + '#' + std::to_string(earlier_namesakes + 1);
  }
  /// "cycles" for "cpu_atom/cycles/", and "cycles:P" for "cpu_core/cycles/P". Empty if it names no kind of core.
  [[nodiscard]] std::string name_on_any_core() const;
  [[nodiscard]] bool has(std::uint64_t sample_field) const { return (attr.sample_type & sample_field) != 0; }
  /// Whether its samples are single branches, whose `addr` is the target.
  [[nodiscard]] bool is_of_branches() const {
    return attr.type == PERF_TYPE_HARDWARE && attr.config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS && !attr.freq &&
           attr.sample_period == 1;
  }
  /// Only a page fault's data address is known to lie in a mapping.
  [[nodiscard]] bool is_of_faults() const {
    return attr.type == PERF_TYPE_SOFTWARE &&
           (attr.config == PERF_COUNT_SW_PAGE_FAULTS || attr.config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
            attr.config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
  }
  [[nodiscard]] bool samples_switches() const {
    return name == "sched:sched_switch" ||
           (attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES);
  }
  /// Whether it is there only for the records that come with it.
  [[nodiscard]] bool is_placeholder() const {
    return attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_DUMMY;
  }
  [[nodiscard]] bool counts_nanoseconds() const { return is_clock() || is_perfs_off_cpu; }
  [[nodiscard]] bool has_stacks() const { return has(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER) || embeds_wait(); }
  [[nodiscard]] bool embeds_wait() const { return is_perfs_off_cpu && has(PERF_SAMPLE_RAW); }
  [[nodiscard]] bool is_clock() const {
    return attr.type == PERF_TYPE_SOFTWARE &&
           (attr.config == PERF_COUNT_SW_CPU_CLOCK || attr.config == PERF_COUNT_SW_TASK_CLOCK);
  }
};

/// What `sample_id_all` appends to records other than samples.
struct Trailer {
  const Event* event = nullptr;
  Pid pid = no_pid;
  Tid tid = no_tid;
  Timestamp time{};
  Cpu cpu = no_cpu;
  std::uint32_t region = 0;  ///< As in a sample.
};

/// A recording's events, and the way from a record to its own.
class EventList {
 public:
  static constexpr std::size_t max_events = 65'536;

  /// Reads an attr of any size. Earlier references to events become invalid.
  Event& add(Bytes attr);
  void add_sample_id(EventId event, std::uint64_t sample_id);

  [[nodiscard]] const std::vector<Event>& all() const { return events_; }
  [[nodiscard]] Event& operator[](EventId id) { return events_[raw(id)]; }
  [[nodiscard, gnu::always_inline]] const Event* with_sample_id(std::uint64_t sample_id) const {
    const NearId& near = near_ids_[sample_id % near_ids_.size()];
    return near.id == sample_id && sample_id != 0 ? &events_[raw(near.event)] : with_far_id(sample_id);
  }

  /// The event of a SAMPLE record's body; null if its id is unknown.
  [[nodiscard, gnu::always_inline]] const Event* of_sample(Bytes body) const {
    return events_.size() == 1 ? events_.data() : at_offset(body, id_offset_);
  }
  [[nodiscard, gnu::always_inline]] inline Trailer trailer(const RecordView& record) const;

  /// Whether samples and other records all carry a time. If not, their order in the file is the only order.
  [[nodiscard]] bool timed() const { return timed_; }
  /// A sample's time in that order.
  [[nodiscard]] Timestamp order_of_sample(Bytes body) const {
    return body.size() >= 8 && time_offset_ <= body.size() - 8 ? load<Timestamp>(body.data() + time_offset_)
                                                               : find_time(body);
  }
  /// The same for any other record.
  [[nodiscard, gnu::always_inline]] Timestamp order_of_other(const RecordView& record) const {
    if (record.body.size() < largest_trailer_ || record.header.type >= record_type::attr) return find_time(record);
    const auto time = load<Timestamp>(record.body.last(time_from_end_).data());
    return raw(time) == UINT64_MAX ? Timestamp{} : time;
  }

 private:
  static constexpr std::size_t no_id = SIZE_MAX;

  [[nodiscard]] Timestamp find_time(Bytes body) const;
  [[nodiscard]] Timestamp find_time(const RecordView& other) const;
  [[nodiscard]] const Event* with_far_id(std::uint64_t sample_id) const;
  [[nodiscard, gnu::always_inline]] const Event* at_offset(Bytes body, std::size_t offset) const {
    if (body.size() >= 8 && offset <= body.size() - 8 && id_offset_ != no_id) [[likely]]
      return with_sample_id(load<std::uint64_t>(body.data() + offset));
    return id_offset_ == no_id && !events_.empty() ? events_.data() : nullptr;
  }

  std::vector<Event> events_;
  std::vector<std::size_t> trailer_sizes_;  ///< By event.
  HashMap<std::uint64_t, EventId> by_sample_id_;
  /// The kernel gives ids in a row, so most have a slot here to themselves, and need no hashing.
  struct NearId {
    std::uint64_t id = 0;
    EventId event{};
  };
  std::array<NearId, 256> near_ids_{};
  std::size_t id_offset_ = no_id;           ///< From the start of a sample's body.
  std::size_t id_offset_from_end_ = no_id;  ///< From the end of another record.
  std::size_t time_offset_ = SIZE_MAX;      ///< In a sample's body, if all events agree.
  std::size_t time_from_end_ = 0;           ///< In another record.
  std::size_t largest_trailer_ = SIZE_MAX;  ///< Unless events disagree on where the time is.
  bool timed_ = false;
};

/// Inline, as a caller that wants only the time then reads nothing else.
inline Trailer EventList::trailer(const RecordView& record) const {
  Trailer trailer;
  if (events_.empty() || !events_[0].attr.sample_id_all || record.header.type >= record_type::attr) return trailer;
  trailer.event = at_offset(record.body, record.body.size() - id_offset_from_end_);
  const Event& layout = trailer.event != nullptr ? *trailer.event : events_[0];
  const std::size_t size = trailer_sizes_[raw(layout.id)];
  if (size > record.body.size()) return trailer;
  const std::byte* field = record.body.last(size).data();
  if (layout.has(PERF_SAMPLE_TID)) {
    trailer.pid = load<Pid>(field);
    trailer.tid = load<Tid>(field + 4);
    field += 8;
  }
  if (layout.has(PERF_SAMPLE_TIME)) trailer.time = load<Timestamp>(std::exchange(field, field + 8));
  if (raw(trailer.time) == UINT64_MAX) trailer.time = {};
  if (layout.has(PERF_SAMPLE_ID)) field += 8;
  if (layout.has(PERF_SAMPLE_STREAM_ID)) field += 8;
  if (layout.has(PERF_SAMPLE_CPU)) {
    trailer.cpu = load<Cpu>(field);
    trailer.region = load<std::uint32_t>(field + 4);
  }
  return trailer;
}

/// The bytes that those of `fields` which `sample_type` has take up, at a word each.
[[nodiscard]] inline std::size_t size_of_fields(std::uint64_t sample_type, std::uint64_t fields) {
  return 8 * static_cast<std::size_t>(__builtin_popcountll(sample_type & fields));
}

inline constexpr std::uint64_t trailer_fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                                PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
/// Those that a sample has ahead of its CPU.
inline constexpr std::uint64_t fields_before_cpu =
    (trailer_fields ^ PERF_SAMPLE_CPU) | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR;

/// perf's name for an event that its file does not name.
[[nodiscard]] std::string default_event_name(const perf_event_attr& attr);

}  // namespace hodo::perfdata
