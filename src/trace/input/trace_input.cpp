#include "trace/input/trace_input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace hodo::trace {
namespace {

// The bits of the event's config that no mask in the file names.
constexpr std::uint64_t pass_through_bit = 1U << 0U;
constexpr std::uint64_t branch_bit = 1U << 13U;

std::optional<TraceInfo> find_trace_info(const perfdata::Recording& recording) {
  std::optional<TraceInfo> info;
  if (recording.index().count(perfdata::record_type::auxtrace_info) == 0) return info;
  recording.for_each_side_band([&](const perfdata::RecordView& record, Moment /*moment*/) {
    if (!info && record.header.type == perfdata::record_type::auxtrace_info) info = parse_trace_info(record.body);
  });
  return info;
}

/// Only a 32-bit kernel lies below the middle of the address range.
pt::Address lowest_kernel_address(const History& history) {
  constexpr pt::Address middle = pt::Address{1} << 63U;
  const Mapping* kernel = history.kernel_mapping();
  return kernel != nullptr && raw(kernel->start) != 0 ? std::min(raw(kernel->start), middle) : middle;
}

}  // namespace

std::unique_ptr<TraceInput> TraceInput::open(const perfdata::Recording& recording, const History& history, Names& names,
                                             const ItraceOptions& options, Ledger& ledger) {
  auto info = find_trace_info(recording);
  if (!info) {
    if (!recording.index().aux_buffers.empty()) {
      ledger.add({"trace-unsupported", "the file holds a hardware trace but not its description, so it was not decoded",
                  "record the trace again"});
    }
    return nullptr;
  }
  if (info->kind != TraceInfo::intel_pt_kind) {
    ledger.add({"trace-unsupported",
                "the file holds a hardware trace ({subject}) that was not decoded: only Intel PT is supported",
                "turn it into samples first, with 'perf inject --itrace --strip'",
                {.subject = std::string{trace_kind_name(info->kind)}}});
    return nullptr;
  }
  for (const Event& event : recording.events().all()) {
    if (event.attr.type == info->pmu_type) {
      return std::make_unique<TraceInput>(recording, history, names, options, std::move(*info), event);
    }
  }
  ledger.add({"trace-unsupported", "the file describes an Intel PT trace but has no such event, so nothing was decoded",
              "record the trace again"});
  return nullptr;
}

TraceInput::TraceInput(const perfdata::Recording& recording, const History& history, Names& names,
                       const ItraceOptions& options, TraceInfo info, const Event& event)
    : recording_{recording},
      info_{std::move(info)},
      event_{event},
      code_{history,
            names,
            {recording, names.library(), options.kcore},
            lowest_kernel_address(history),
            info_.filter.empty() ? std::vector<pt::AddressFilter>{} : pt::parse_filters(info_.filter)},
      regions_{*this, history.calls()} {
  context_switches_ = read_context_switches(recording, info_.switches);
  records_ = recording.index().side_band;
  recording.for_each_switch([&](const perfdata::RecordView& /*record*/, Moment moment) { records_.push_back(moment); });
  std::ranges::stable_sort(records_);
  kernel_start_ = code_.kernel_start;
  trace_.config = make_config(options);
  if (recording.data().size() > perfdata::resident_file_limit) trace_.file = &recording.data_file();
  if (timed()) trace_.nanoseconds_per_tick = std::ldexp(info_.clock.mult, -static_cast<int>(info_.clock.shift));
  QueuedTrace queued = queue_trace(recording, info_, (event_.attr.config & info_.tsc_mask) != 0, timed());
  trace_.streams = std::move(queued.streams);
  queues_ = std::move(queued.queues);
  windows_ = queued.windows;
  for (const ContextSwitch& change : context_switches_) context_switches_by_cpu_[change.cpu].push_back(&change);
}

pt::Config TraceInput::make_config(const ItraceOptions& options) const {
  const std::uint64_t bits = event_.attr.config;
  const auto& events = recording_.events().all();
  pt::Config config;
  config.timing.enabled = !options.ignore_time && info_.clock_usable && (bits & info_.tsc_mask) != 0 &&
                          std::all_of(events.begin(), events.end(), [](auto& e) { return e.has(PERF_SAMPLE_TIME); });
  config.timing.tsc_ratio_numerator = info_.tsc_per_crystal_numerator;
  config.timing.tsc_ratio_denominator = info_.tsc_per_crystal_denominator;
  config.timing.nominal_ratio = info_.nominal_ratio;
  if (const std::uint64_t mask = info_.mtc_period_mask) {
    config.timing.mtc_period = static_cast<std::uint8_t>((bits & mask) >> std::countr_zero(mask) & 0xf);
  }
  if (const auto cpu = pt::parse_cpu(recording_.header().cpu_id)) config.errata = pt::Errata::of(*cpu);
  config.branches = (bits & pass_through_bit) == 0 || (bits & branch_bit) != 0;
  config.return_compression = (bits & info_.no_return_compression_mask) == 0;
  config.detail = options.detail;
  return config;
}

bool TraceInput::follows_records(const TraceQueue& queue) const {
  if (queue.cpu == no_cpu) return false;
  // A sample knows its own thread, but one queue holds the samples of many unless they have no time.
  const bool from_samples = recording_.index().aux_buffers.empty();
  if (from_samples) return timed() && context_switches_by_cpu_.contains(queue.cpu);
  return queue.tid == no_tid || info_.switches != SwitchSource::none;
}

TraceInput::SwitchAddresses TraceInput::switch_addresses() const {
  const bool by_tracepoint = info_.switches == SwitchSource::tracepoint;
  const Mapping* kernel = history().kernel_mapping();
  if (!info_.per_cpu || (!by_tracepoint && info_.switches != SwitchSource::cpu_wide) || !timed() ||
      event_.attr.exclude_kernel || recording_.index().aux_buffers.empty() || kernel == nullptr ||
      trace_.config.detail != pt::Detail::instructions) {
    return {};
  }
  const replay::ModuleSource& source = code_.names.source(*kernel);
  const auto address_of = [&](std::string_view name) -> pt::Address {
    const symbols::Symbol* symbol = source.kernel != nullptr ? source.kernel->symbol_named(name) : nullptr;
    return symbol != nullptr ? symbol->start - source.kernel_slide : 0;
  };
  return {address_of("__switch_to"),
          address_of(by_tracepoint ? "perf_trace_sched_switch" : "__perf_event_task_sched_out")};
}

pt::Tsc TraceInput::tsc_of(Moment moment) const {
  if (moment == perfdata::end_of_time) return UINT64_MAX;
  const bool before_counter =
      raw(moment.time) == 0 || static_cast<std::int64_t>(raw(moment.time) - info_.clock.zero) < 0;
  return before_counter ? 0 : info_.clock.to_tsc(moment.time);
}

Moment TraceInput::last_moment_at(pt::Tsc tsc) const {
  if (tsc == 0) return {Timestamp{}, UINT64_MAX};
  const Moment next{time_of(tsc + 1), UINT64_MAX};
  return tsc_of(next) <= tsc ? next : Moment{next.time - 1, UINT64_MAX};
}

pt::Tsc TraceInput::first_tsc_at(Timestamp time) const {
  // The conversion from time rounds down, and far times are beyond the counter.
  const pt::Tsc tsc = tsc_of({time, 0});
  if (raw(time) > INT64_MAX) return UINT64_MAX;
  return time_of(tsc) < time ? tsc + 1 : tsc;
}

Schedule::CodeInUse TraceInput::code_on(std::uint32_t queue, pt::Tsc tsc) const {
  const TraceQueue& owner = queues_[queue];
  const Moment moment = timed() ? last_moment_at(tsc) : owner.due;
  Moment until = perfdata::end_of_time;
  Pid pid = no_pid;
  Tid tid = follows_records(owner) ? no_tid : owner.tid;
  if (const auto found = context_switches_by_cpu_.find(owner.cpu);
      found != context_switches_by_cpu_.end() && follows_records(owner)) {
    const auto& list = found->second;
    const auto next =
        std::partition_point(list.begin(), list.end(), [&](auto* entry) { return entry->moment <= moment; });
    if (next != list.end()) until = (*next)->moment;
    if (next != list.begin()) std::tie(pid, tid) = std::pair{next[-1]->pid, next[-1]->tid};
  }
  const TracedCode& code = version_of(pid, tid, moment, until);
  return {&code, timed() ? std::max(tsc_of(until), tsc + 1) : UINT64_MAX};
}

const pt::CodeSource& TraceInput::code_of(Pid pid, Tid tid, Moment moment) const {
  Moment until = perfdata::end_of_time;
  return version_of(pid, tid, moment, until);
}

std::optional<perfdata::Trailer> TraceInput::loss_in(Moment record) const {
  const auto view = recording_.record_at(record.position);
  if (view.header.type != PERF_RECORD_AUX) return std::nullopt;
  Cursor body{view.body};
  body.take(2, sizeof(std::uint64_t));
  return (body.u64() & PERF_AUX_FLAG_TRUNCATED) != 0 ? std::optional{recording_.events().trailer(view)} : std::nullopt;
}

/// perf falls silent at its third failure to open a file. It has failed once already with the kernel, and with the
/// files that it looked into to learn which vDSO a process has: those mapped before it.
std::uint64_t TraceInput::gaps_reported(const pt::CodeSource& code, pt::Address address) const {
  const Mapping* mapping = dynamic_cast<const TracedCode&>(code).mapping_at(address);
  if (mapping == nullptr || code.region_at(address)) return UINT64_MAX;
  if (mapping->module->in_kernel()) return 1;
  const auto& modules = history().modules().all();
  const auto vdso = std::find_if(modules.begin(), modules.end(), [](auto& other) { return other.path == "[vdso]"; });
  return vdso != modules.end() && mapping->module->id < vdso->id ? 1 : 2;
}

const TracedCode& TraceInput::version_of(Pid pid, Tid tid, Moment moment, Moment& until) const {
  const ThreadState thread = history().thread_at(pid, tid, moment);
  until = std::min(until, thread.until);
  const TracedCode::Version version{thread.space, thread.kernel_space, code_.kernel.version_at(moment, until)};
  const std::lock_guard lock{mutex_};
  return versions_.try_emplace(version, code_, version).first->second;
}

}  // namespace hodo::trace
