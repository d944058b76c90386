#include "perfdata/events.hpp"

#include <fmt/format.h>

#include "base/core/error.hpp"
#include "base/text/display.hpp"

namespace hodo::perfdata {
namespace {

constexpr std::uint64_t fields_before_time = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;

constexpr std::string_view hardware_names[] = {
    "cycles",        "instructions", "cache-references",        "cache-misses",           "branches",
    "branch-misses", "bus-cycles",   "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"};
constexpr std::string_view software_names[] = {"cpu-clock",        "task-clock",   "page-faults",  "context-switches",
                                               "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
                                               "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches"};

std::string name_without_modifiers(const perf_event_attr& attr) {
  const auto generic = static_cast<std::uint32_t>(attr.config);  // A hybrid CPU's PMU is in the upper half.
  if (attr.type == PERF_TYPE_HARDWARE && generic < std::size(hardware_names))
    return std::string{hardware_names[generic]};
  if (attr.type == PERF_TYPE_SOFTWARE && generic < std::size(software_names))
    return std::string{software_names[generic]};
  if (attr.type == PERF_TYPE_RAW) return fmt::format("raw {:#x}", attr.config);
  if (attr.type == PERF_TYPE_BREAKPOINT) return fmt::format("mem:{:#x}", attr.bp_addr);
  return fmt::format("type {} config {:#x}", attr.type, attr.config);
}

}  // namespace

std::string Event::name_on_any_core() const {
  const std::size_t first = name.find('/');
  const std::size_t last = name.rfind('/');
  if (first == last || !(name.starts_with("cpu_") || name.starts_with("armv"))) return {};
  const std::string modifiers = name.substr(last + 1);
  return name.substr(first + 1, last - first - 1) + (modifiers.empty() ? "" : ":" + modifiers);
}

Event& EventList::add(Bytes attr) {
  if (events_.size() == max_events) {
    throw Error{"cannot read the recording",
                fmt::format("it has more than the limit of {}", counted(max_events, "event")), "record fewer events"};
  }
  Event& event = events_.emplace_back();
  event.id = id_at<EventId>(events_.size() - 1);
  std::copy_n(attr.data(), std::min(attr.size(), sizeof event.attr), reinterpret_cast<std::byte*>(&event.attr));
  const auto type = event.attr.sample_type;
  trailer_sizes_.push_back(size_of_fields(type, trailer_fields));
  const auto time_offset = event.has(PERF_SAMPLE_TIME) ? size_of_fields(type, fields_before_time) : SIZE_MAX;
  const auto time_from_end = event.has(PERF_SAMPLE_TIME) ? size_of_fields(type, trailer_fields ^ PERF_SAMPLE_TID) : 0;
  if (events_.size() > 1) {
    largest_trailer_ = std::max(largest_trailer_, time_from_end == time_from_end_ ? trailer_sizes_.back() : SIZE_MAX);
    if (time_offset != time_offset_) time_offset_ = SIZE_MAX;
    return event;
  }

  // Events may differ in layout, but perf makes them agree on where the id is.
  timed_ = event.attr.sample_id_all && event.has(PERF_SAMPLE_TIME);
  if (timed_) {
    time_offset_ = time_offset;
    time_from_end_ = time_from_end;
    largest_trailer_ = trailer_sizes_.back();
  }
  if (event.has(PERF_SAMPLE_IDENTIFIER)) {
    id_offset_ = 0;
    id_offset_from_end_ = 8;
  } else if (event.has(PERF_SAMPLE_ID)) {
    id_offset_ = size_of_fields(type, fields_before_time | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
    id_offset_from_end_ = size_of_fields(type, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
  }
  return event;
}

Timestamp EventList::find_time(const RecordView& other) const { return timed_ ? trailer(other).time : Timestamp{}; }

void EventList::add_sample_id(EventId event, std::uint64_t sample_id) {
  if (!by_sample_id_.try_emplace(sample_id, event).second) return;
  (*this)[event].sample_ids.push_back(sample_id);
  near_ids_[sample_id % near_ids_.size()] = {sample_id, event};
}

const Event* EventList::with_far_id(std::uint64_t sample_id) const {
  if (const auto found = by_sample_id_.find(sample_id); found != by_sample_id_.end()) {
    return &events_[raw(found->second)];
  }
  // Records that a tool made up have id 0.
  return events_.size() == 1 || (sample_id == 0 && !events_.empty()) ? events_.data() : nullptr;
}

Timestamp EventList::find_time(Bytes body) const {
  const Event* event = timed_ ? of_sample(body) : nullptr;
  if (event == nullptr || !event->has(PERF_SAMPLE_TIME)) return {};
  const auto time = slice(body, size_of_fields(event->attr.sample_type, fields_before_time), 8);
  return time.empty() ? Timestamp{} : load<Timestamp>(time.data());
}

std::string default_event_name(const perf_event_attr& attr) {
  std::string modifiers;
  if (attr.exclude_user || attr.exclude_kernel || attr.exclude_hv) {
    modifiers += attr.exclude_kernel ? "" : "k";
    modifiers += attr.exclude_user ? "" : "u";
    modifiers += attr.exclude_hv ? "" : "h";
  }
  modifiers.append(attr.precise_ip, 'p');
  return name_without_modifiers(attr) + (modifiers.empty() ? "" : ":" + modifiers);
}

}  // namespace hodo::perfdata
