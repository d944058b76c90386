#include "recorder/aux_recording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text/display.hpp"
#include "pt/segment.hpp"

namespace hodo::recorder {

AuxRecording::AuxRecording(const EventPlan& plan, const Settings& settings, CpuRings& rings, pid_t pid)
    : plan_{*plan.trace}, settings_{settings}, rings_{rings}, tracing_{!settings.starts_paused()} {
  for (const PlannedEvent& event : plan.events) {
    if (event.traces) timing_ = timing_of(plan_, event.attr);
    traces_kernel_ |= event.traces && !event.attr.exclude_kernel;
  }
  for (const auto& [cpu, area] : rings.aux_areas()) {
    captures_.emplace_back(area, static_cast<std::uint32_t>(captures_.size()), cpu, pid);
  }
}

void AuxRecording::follow_kernel(perfdata::Preamble::Attr& event, perfdata::Notes& notes, Ledger& ledger) {
  if (!traces_kernel_) return;
  kernel_changes_.emplace(event, ledger);
  const std::string copy = settings_.trace.save_kernel ? settings_.trace.save_kernel(ledger) : "";
  if (!copy.empty()) notes.add(perfdata::kernel_copy_key, {copy});
}

void AuxRecording::describe(RecordStream& stream) const {
  put_trace_description(stream.pending(), plan_, rings_.control_page());
  stream.write();
}

void AuxRecording::request_last_snapshot() {
  if (snapshots_ == 0 || settings_.trace.snapshot_at_exit) request_snapshot();
}

std::string AuxRecording::drain(RecordStream& stream, const std::function<void()>& drain_records) {
  const bool as_snapshot = std::exchange(snapshot_due_, false);
  std::vector<perfdata::ByteBuilder> records;
  if (as_snapshot || !plan_.snapshots) records = read_areas(as_snapshot);
  drain_records();
  if (kernel_changes_) {
    kernel_changes_->drain(stream.pending());
    stream.write();
  }
  for (const perfdata::ByteBuilder& record : records) {
    stream.write_trace(record.bytes());
    trace_bytes_ += trace_in(record).size();
  }
  if (!as_snapshot) return {};
  ++snapshots_;
  return describe_snapshot(records);
}

std::vector<perfdata::ByteBuilder> AuxRecording::read_areas(bool as_snapshot) {
  // The driver says how far it has written only when it stops.
  if (as_snapshot && tracing_) rings_.set_tracing(false);
  std::vector<perfdata::ByteBuilder> records;
  for (AuxCapture& capture : captures_) {
    auto record = as_snapshot ? capture.take_snapshot() : capture.take_new();
    if (!record.empty()) records.push_back(std::move(record));
  }
  // In a full trace, the kernel turns off an event whose area is full.
  if (tracing_ && (as_snapshot || !records.empty())) rings_.set_tracing(true);
  return records;
}

std::string AuxRecording::describe_snapshot(const std::vector<perfdata::ByteBuilder>& records) const {
  if (records.empty()) return fmt::format("snapshot {} holds no new trace", snapshots_);
  std::uint64_t size = 0;
  pt::TimeSpan covered{~pt::Tsc{0}, 0};
  for (const perfdata::ByteBuilder& record : records) {
    const Bytes trace = trace_in(record);
    const auto segments = pt::split_stream(std::span{&trace, 1}, std::size_t{32} << 10U);
    size += trace.size();
    if (const pt::Tsc first = pt::first_tsc(segments.front()); first != 0)
      covered.first = std::min(covered.first, first);
    covered.last = std::max(covered.last, pt::scan_time(segments.back(), timing_).last);
  }
  const perf_event_mmap_page& page = rings_.control_page();
  std::string text = fmt::format("snapshot {} holds {} of trace", snapshots_, size_text(size));
  if (page.cap_user_time_zero && covered.first <= covered.last) {
    const double ticks = static_cast<double>(covered.last - covered.first);
    text += ", which spans " + duration_text(std::ldexp(ticks * page.time_mult, -page.time_shift));
  }
  return text;
}

}  // namespace hodo::recorder
