#include "sampling/sample_writer.hpp"

#include <bit>
#include <string>

namespace hodo::sampling {
namespace {

/// Far above any id that the kernel gives, since a recording may hold events of both kinds.
constexpr std::uint64_t first_file_id = std::uint64_t{1} << 48;

perf_event_attr file_attr(perf_event_attr attr, std::uint64_t period) {
  attr.sample_type = (attr.sample_type & ~std::uint64_t{PERF_SAMPLE_READ}) | PERF_SAMPLE_PERIOD;
  attr.sample_period = period;
  attr.read_format = PERF_FORMAT_ID;
  attr.sample_id_all = 1;
  return attr;
}

/// A companion's samples have the stacks of its counter's, but not the fields of a tracepoint or a memory access.
perf_event_attr companion_attr(perf_event_attr attr, const perf_event_attr& counter, bool cumulative) {
  attr.sample_type = (counter.sample_type & ~(PERF_SAMPLE_RAW | memory_fields)) | (cumulative ? PERF_SAMPLE_WEIGHT : 0);
  attr.branch_sample_type = counter.branch_sample_type;
  attr.sample_regs_user = counter.sample_regs_user;
  attr.sample_stack_user = counter.sample_stack_user;
  return file_attr(attr, 1);
}

}  // namespace

SampleWriter::SampleWriter(const ThreadPlan& plan, perfdata::Preamble& preamble, perfdata::Notes& notes) : plan_{plan} {
  using std::to_string;
  auto& events = preamble.events;
  for (const auto& set : plan.sets) {
    auto& ids = ids_.emplace_back();
    for (const auto& counter : set.counters) {
      const auto index = static_cast<std::uint32_t>(events.size());
      const auto& event = plan.event_of(counter);
      ids.push_back(first_file_id + index);
      events.push_back({event.name, file_attr(event.attr, counter.periods.steady), {ids.back()}});
      notes.add("counter", {to_string(index), to_string(counter.set), to_string(counter.tag)});
      for (const auto& [member, cumulative] : counter.companions) {
        notes.add("companion", {to_string(events.size()), to_string(index), cumulative ? "cumulative" : "change"});
        events.push_back({set.members[member].name,
                          companion_attr(set.members[member].attr, event.attr, cumulative),
                          {first_file_id + events.size()}});
      }
    }
  }
}

void SampleWriter::put(perfdata::ByteBuilder& out, const Overflow& overflow) const {
  const auto& counter = *overflow.counter;
  auto head = overflow.head;
  const auto begin_sample = [&](std::uint64_t period) {
    const auto start = out.begin_record(PERF_RECORD_SAMPLE, overflow.misc);
    out.put(bytes_of(head));
    out.u64(period);
    return start;
  };
  head.id = ids_[counter.set][counter.member];
  const auto tail = std::as_bytes(overflow.tail);
  const auto start = begin_sample(overflow.period);
  out.put(tail);
  out.end_record(start);

  const auto fields = plan_.event_of(counter).attr.sample_type;
  const auto raw_start = fields & PERF_SAMPLE_CALLCHAIN ? (1 + overflow.tail[0]) * sizeof(std::uint64_t) : 0;
  const auto raw_size = fields & PERF_SAMPLE_RAW ? sizeof(std::uint32_t) + load<std::uint32_t>(&tail[raw_start]) : 0;
  const auto memory_size = sizeof(std::uint64_t) * static_cast<std::size_t>(std::popcount(fields & memory_fields));
  for (std::size_t index = 0; index < counter.companions.size(); ++index) {
    ++head.id;
    if (overflow.companion_changes[index] == 0) continue;
    const auto companion_start = begin_sample(overflow.companion_changes[index]);
    out.put(tail.first(raw_start));
    out.put(tail.first(tail.size() - memory_size).subspan(raw_start + raw_size));
    if (counter.companions[index].cumulative) out.u64(overflow.companion_totals[index]);
    out.end_record(companion_start);
  }
}

}  // namespace hodo::sampling
