#include "replay/scan/take_account.hpp"

#include <algorithm>

#include "base/core/arithmetic.hpp"
#include "replay/scan/warnings.hpp"

namespace hodo::replay {
namespace {

constexpr std::uint16_t misc_dropped_by_bpf = 1 << 15;

/// LOST records count records of every kind. `not_samples` are those that LOST_SAMPLES records show to be others.
void estimate_lost_samples(const perfdata::Recording& recording, std::uint64_t not_samples, store::Account& account) {
  const perfdata::Index& index = recording.index();
  const std::uint64_t by_event = account.lost_samples - account.filtered_samples;
  const std::uint64_t all = std::max(account.lost_events, by_event);
  const bool is_exact = recording.header().metadata_value(perfdata::cpu_time_key) &&
                        (recording.events().all().front().attr.read_format & PERF_FORMAT_LOST) != 0;
  account.lost = less_by(is_exact ? by_event : all, not_samples);
  const std::uint64_t switches = index.switch_count();
  const auto tracks_apart = [](const Event& event) { return event.is_placeholder() && event.attr.context_switch; };
  if (!is_exact && switches > 0 && !(by_event > 0 && std::ranges::any_of(recording.events().all(), tracks_apart))) {
    const std::uint64_t samples = index.count(PERF_RECORD_SAMPLE);
    account.lost = static_cast<std::uint64_t>(Uint128{account.lost} * samples / (samples + switches));
  }
  account.lost_others = all - account.lost;
}

void add_side_band(const perfdata::Recording& recording, store::Account& account) {
  const perfdata::Index& index = recording.index();
  account.map_timeouts = index.map_timeouts;
  constexpr std::array troubles{PERF_RECORD_LOST, PERF_RECORD_LOST_SAMPLES, PERF_RECORD_AUX, PERF_RECORD_THROTTLE};
  if (std::ranges::none_of(troubles, [&](std::uint32_t type) { return index.count(type) != 0; })) return;
  std::uint64_t not_samples = 0;
  HashMap<std::uint64_t, Timestamp> throttled_since;
  recording.for_each_side_band([&](const perfdata::RecordView& record, Moment) {
    Cursor body{record.body};
    const std::array words{body.u64(), body.u64(), body.u64()};
    switch (record.header.type) {
      case PERF_RECORD_LOST: account.lost_events += words[1]; break;
      case PERF_RECORD_LOST_SAMPLES:
        account.lost_samples += words[0];
        account.filtered_samples += record.header.misc & misc_dropped_by_bpf ? words[0] : 0;
        if (const Event* event = recording.events().trailer(record).event; event != nullptr)
          not_samples += event->is_placeholder() || event->serves_waits ? words[0] : 0;
        break;
      case PERF_RECORD_AUX:
        account.aux_truncated += words[2] & PERF_AUX_FLAG_TRUNCATED ? 1 : 0;
        account.aux_partial += words[2] & PERF_AUX_FLAG_PARTIAL ? 1 : 0;
        account.aux_collisions += words[2] & PERF_AUX_FLAG_COLLISION ? 1 : 0;
        break;
      case PERF_RECORD_THROTTLE: throttled_since[words[2]] = Timestamp{words[0]}; break;
      case PERF_RECORD_UNTHROTTLE:
        if (const auto start = throttled_since.extract(words[2]); start && start.mapped() < Timestamp{words[0]}) {
          account.throttled_ns += Timestamp{words[0]} - start.mapped();
        }
        break;
      default: break;
    }
  });
  estimate_lost_samples(recording, not_samples, account);
}

bool is_dotnet_assembly(const Module& module, symbols::Problem problem) {
  return problem == symbols::Problem::not_elf && module.name.ends_with(".dll");
}

std::string_view cause_of(const Module& module, symbols::Problem problem) {
  if (module.kind == Module::Kind::unknown) return "no recorded mapping covers their address";
  if (module.kind == Module::Kind::anonymous) return "they are in generated code that no map file names";
  if (is_dotnet_assembly(module, problem)) return "they are in code that .NET compiled ahead of time";
  return symbols::cause_of(problem);
}

std::string_view remedy_for(const Module& module, symbols::Problem problem) {
  if (module.kind == Module::Kind::unknown) {
    return "if records were lost, use a larger buffer (-m); for kernel addresses, record as root or set "
           "kernel.kptr_restrict to 0";
  }
  if (module.kind == Module::Kind::anonymous) {
    return "start the program under 'hodo record --runtimes all'; for a Java that is running already, run 'jcmd PID "
           "Compiler.perfmap' after recording; others must be started with 'node --perf-basic-prof', "
           "'python -X perf' or DOTNET_PerfMapEnabled=3";
  }
  if (is_dotnet_assembly(module, problem)) return "set DOTNET_ReadyToRun=0, so that it compiles all code as it runs";
  return symbols::remedy_for(problem);
}

std::vector<store::Unresolved> list_unresolved(const History& history, const Names& names, const Tally& tally) {
  std::vector<store::Unresolved> list;
  for (const Module& module : history.modules().all()) {
    store::Unresolved entry{module.name, module.path};
    for (const auto& by_module : tally.unresolved) {
      const Weight weight = by_module.empty() ? Weight{} : by_module[raw(module.id)];
      entry.weight += weight;
      entry.samples_by_event.push_back(weight.samples);
    }
    const ModuleSource* source = names.loaded_source(module);
    auto problem = source != nullptr ? source->problem : symbols::Problem::none;
    // A replaced binary matters even where it is only in callers.
    if (entry.weight.samples == 0 && problem != symbols::Problem::mismatch) continue;
    if (source != nullptr && source->binary != nullptr && source->binary->is_stripped()) {
      problem = names.asks_debuginfod() ? symbols::Problem::unserved : symbols::Problem::stripped;
    }
    entry.cause = cause_of(module, problem);
    entry.remedy = remedy_for(module, problem);
    entry.was_replaced = problem == symbols::Problem::mismatch;
    list.push_back(std::move(entry));
  }
  std::stable_sort(list.begin(), list.end(), [](auto& a, auto& b) { return a.weight.samples > b.weight.samples; });
  return list;
}

void check_jitdump_clock(const perfdata::Recording& recording, const History& history, const Names& names,
                         Ledger& ledger) {
  const auto& attr = recording.events().all().front().attr;
  if (attr.use_clockid && attr.clockid == CLOCK_MONOTONIC) return;
  for (const Module& module : history.modules().all()) {
    const auto* source = names.loaded_source(module);
    if (source == nullptr || !source->jit || history.jitdump_of(module.pid).empty()) continue;
    ledger.add(
        {"jit-ambiguous",
         "the recording is not on the clock of its jitdump files, so code that was replaced may have the wrong name",
         "record with hodo, or give 'perf record' the flag '-k mono'"});
  }
}

}  // namespace

void take_account(const perfdata::Recording& recording, const History& history, const Names& names,
                  store::Account& account) {
  const auto& index = recording.index();
  for (const store::EventTotals& totals : account.events) {
    if (!totals.event.is_wait) account.total += totals.read;
  }
  for (const auto& [type, count] : index.unknown_counts) account.unknown_records += count;
  account.total_records = account.unknown_records;
  for (const auto& [type, count] : index.counts) account.total_records += count;
  account.trace_errors = index.count(perfdata::record_type::auxtrace_error);
  account.complete = recording.complete() && account.tally.malformed == 0 && account.tally.invalid_chains.samples == 0;
  for (const Event& event : recording.events().all()) {
    account.kernel_excluded |= event.attr.exclude_kernel && account.events[raw(event.id)].read.samples > 0;
  }
  add_side_band(recording, account);
  account.unresolved = list_unresolved(history, names, account.tally);
  account.ledger = warnings_for(recording, account);
  check_jitdump_clock(recording, history, names, account.ledger);
}

}  // namespace hodo::replay
