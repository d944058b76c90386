#include "trace/input/trace_losses.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/display.hpp"
#include "pt/segment.hpp"

namespace hodo::trace {

bool TraceLosses::add_gap(const pt::FlowEvent& gap, const TracedCode& code) {
  const bool lacks_code = gap.cause == pt::GapCause::missing_code;
  const Mapping* mapping = code.mapping_at(gap.from);
  const std::string_view module = mapping != nullptr ? std::string_view{mapping->module->path} : "";
  bool is_first = gaps_.gaps_by_cause[gap.cause]++ == 0;
  if (lacks_code) {
    auto entry = gaps_.missing_code_by_module.find(module);
    if (entry == gaps_.missing_code_by_module.end()) entry = gaps_.missing_code_by_module.emplace(module, 0).first;
    is_first = entry->second++ == 0;
  }
  if (is_first) {
    NamedGap& named = gaps_.gaps.emplace_back();
    named.cause = gap.cause;
    named.offset = gap.offset;
    named.address = gap.from;
    named.module = module;
  }
  if (!lacks_code || mapping == nullptr || code.region_at(gap.from)) return true;
  gaps_by_module_.resize(input_.history().modules().all().size());
  return ++gaps_by_module_[raw(mapping->module->id)] <= reports_allowed(*mapping->module);
}

/// perf falls silent at its third failure to open a file. It has failed once already with the kernel, and with the
/// files that it looked into to learn which vDSO a process has: those mapped before it.
std::uint64_t TraceLosses::reports_allowed(const Module& module) const {
  if (module.in_kernel()) return 1;
  const auto& modules = input_.history().modules().all();
  const auto vdso = std::find_if(modules.begin(), modules.end(), [](auto& other) { return other.path == "[vdso]"; });
  return vdso != modules.end() && module.id < vdso->id ? 1 : 2;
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
