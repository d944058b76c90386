#include "trace/input/trace_losses.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/display.hpp"
#include "pt/segment.hpp"

namespace hodo::trace {

bool TraceLosses::add_gap(const pt::FlowEvent& gap, const pt::CodeSource& code) {
  const bool lacks_code = gap.cause == pt::GapCause::missing_code;
  const std::string_view module = lacks_code ? code.function_at(gap.from).module : "";
  if (gaps_.count_gap(gap.cause, module) == 1) {
    gaps_.gaps.push_back(
        {.cause = gap.cause, .offset = gap.offset, .address = gap.from, .module = std::string{module}});
  }
  const std::uint64_t reported = lacks_code ? input_.gaps_reported(code, gap.from) : UINT64_MAX;
  return reported == UINT64_MAX || ++gaps_in_unreadable_[module] <= reported;
}

Ledger TraceLosses::ledger() const {
  Ledger ledger;
  gaps_.add_warnings(ledger);
  return ledger;
}

namespace {

/// ", covering 1.2 ms between 4.1 s and 4.9 s", if the trace has time.
std::string covered_time(const TraceInput& input) {
  pt::TimeSpan whole{UINT64_MAX, 0};
  std::uint64_t ticks = 0;
  for (const pt::Stream& stream : input.trace().streams) {
    const auto segments = pt::split_stream(stream.pieces, 16 << 10, stream.reference);
    if (segments.empty()) continue;
    const pt::Tsc first = pt::first_tsc(segments.front());
    const pt::Tsc last = pt::scan_time(segments.back(), input.trace().config.timing).last;
    if (first == 0 || last < first) continue;
    whole = {std::min(whole.first, first), std::max(whole.last, last)};
    ticks += last - first;
  }
  if (!input.timed() || whole.last == 0) return {};
  const auto seconds = [&](pt::Tsc tsc) { return static_cast<double>(raw(input.time_of(tsc))) / 1e9; };
  return fmt::format(", covering {} between {:.6f} s and {:.6f} s",
                     duration_text(static_cast<double>(input.info().clock.nanoseconds_in(ticks))), seconds(whole.first),
                     seconds(whole.last));
}

}  // namespace

void warn_of_trace_coverage(const TraceInput& input, Ledger& ledger) {
  const std::size_t streams = input.trace().streams.size();
  if (streams == 0) {
    ledger.add({"trace-empty", "the recording has an Intel PT event but no trace",
                "check that the program ran in the traced range, and that a snapshot was taken"});
  } else if (input.is_in_windows()) {
    ledger.add({"trace-windows",
                "the trace is only {count:window} on the run{detail}",
                "for longer windows record with a larger AUX area, or without snapshots",
                {.count = streams, .detail = covered_time(input)}});
  }
  const auto& queues = input.queues();
  const auto& context_switches = input.context_switches();
  if (!input.timed() && std::any_of(queues.begin(), queues.end(), [&](auto& q) { return input.follows_records(q); }) &&
      std::any_of(context_switches.begin(), context_switches.end(),
                  [&](auto& entry) { return entry.tid != context_switches.front().tid; })) {
    ledger.add({"trace-timeless", "without time, all of a CPU's trace is put down to the last thread that ran on it",
                "record with tsc or --per-thread, and leave Z out of --itrace"});
  }
}

}  // namespace hodo::trace
