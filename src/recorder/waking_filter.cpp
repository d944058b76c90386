#include "recorder/waking_filter.hpp"

#include <cstring>

#include "recorder/record_views.hpp"

namespace hodo::recorder {

WakingFilter::WakingFilter(const perfdata::Preamble& preamble, std::span<const pid_t> threads)
    : events_{event_list_of(preamble)}, switches_{preamble.events.size() - preamble.wait_events} {
  const perfdata::TracepointFormats formats{preamble.tracing_data.bytes()};
  leaving_ = field_of(formats, preamble.events[switches_].attr.config, "prev_pid").value_or(leaving_);
  woken_ = field_of(formats, preamble.events[switches_ + 1].attr.config, "pid").value_or(woken_);
  for (const pid_t tid : threads) recorded_.insert(static_cast<std::uint64_t>(tid));
}

std::optional<std::uint64_t> WakingFilter::thread_in(const perfdata::RecordView& record, std::size_t event,
                                                     const perfdata::TracepointField& field) {
  const perfdata::Event& wanted = events_.all()[event];
  const bool is_one = record.header.type == PERF_RECORD_SAMPLE && events_.of_sample(record.body) == &wanted;
  return is_one && parse_sample(wanted, record, fields_) == perfdata::SampleFault::none ? field.number(fields_.raw)
                                                                                        : std::nullopt;
}

std::size_t WakingFilter::apply(std::span<std::byte> records) {
  for_each_record_view(records, [&](const perfdata::RecordView& record, Bytes) {
    if (const auto thread = thread_in(record, switches_, leaving_)) recorded_.insert(*thread);
    const auto task = record.header.type == PERF_RECORD_FORK ? perfdata::TaskRecord::parse(record) : std::nullopt;
    if (task) recorded_.insert(static_cast<std::uint64_t>(raw(task->tid)));
  });
  std::size_t kept = 0;
  for_each_record_view(records, [&](const perfdata::RecordView& record, Bytes whole) {
    const auto thread = thread_in(record, switches_ + 1, woken_);
    if (thread && !recorded_.contains(*thread)) return;
    if (whole.data() != records.data() + kept) std::memmove(records.data() + kept, whole.data(), whole.size());
    kept += whole.size();
  });
  return kept;
}

}  // namespace hodo::recorder
