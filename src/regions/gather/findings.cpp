#include "regions/gather/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

#include "base/text/display.hpp"
#include "base/text/escape.hpp"
#include "kernel/open_failure.hpp"
#include "regions/markers/names.hpp"
#include "regions/markers/open_calls.hpp"

namespace hodo::regions {
namespace {

template <class Names>
std::string subject_of(const Names& names) {
  constexpr std::size_t longest = 1000;
  return fit_width(fmt::format("{}", fmt::join(names, ", ")), longest);
}

using results::Count;
using results::Status;

constexpr std::size_t most_names_in_warning = 8;

std::string and_the_rest(const std::vector<std::string>& texts) {
  const auto shown = std::span{texts}.first(std::min(texts.size(), most_names_in_warning));
  const auto rest = texts.size() - shown.size();
  return fmt::format("{}{}", fmt::join(shown, ", "), rest == 0 ? "" : fmt::format(" and {} more", rest));
}

std::string quoted_names(const std::set<std::string>& names) {
  std::vector<std::string> texts;
  texts.reserve(names.size());
  for (const auto& name : names) texts.push_back("'" + printable(name) + "'");
  return and_the_rest(texts);
}

}  // namespace

void Findings::note(const RegionTotals& totals, const results::Region& row) {
  if (totals.open != 0) open_[totals.name] += totals.open;
  if (totals.unmatched_ends != 0) unmatched_[totals.name] += totals.unmatched_ends;
  if (totals.untimed_calls != 0) untimed_[totals.name] += totals.untimed_calls;
  rows_without_buckets_ += totals.buckets.empty() ? 1 : 0;
  if (row.calls == 0) return;
  for (const Count& count : row.values.counts) {
    if (count.status == Status::estimated) estimated_.insert(count.event);
    if (count.status == Status::not_scheduled) unscheduled_.insert(count.event);
    if (count.user_only) user_only_.insert(count.event);
  }
  for (const auto& metric : row.values.metrics) {
    if (metric.out_of_range) out_of_range_.insert(metric.name);
  }
}

void Findings::write_to(Ledger& ledger, bool reports_open_calls) const {
  const auto by_region = [&](const CountByName& counts, const char* code, std::string_view what, const char* remedy) {
    std::vector<std::string> texts;
    std::vector<std::string_view> names;
    std::uint64_t sum = 0;
    for (const auto& [name, count] : counts) {
      texts.push_back(fmt::format("'{}' ({})", printable(name), with_commas(count)));
      names.emplace_back(name);
      sum += count;
    }
    if (texts.empty()) return;
    ledger.add(
        {code,
         Finding::quoted,
         remedy,
         {.subject = subject_of(names), .count = sum, .detail = fmt::format("{}: {}", what, and_the_rest(texts))}});
  };
  const auto by_event = [&](const std::set<std::string>& names, const char* code, std::string_view what,
                            const char* remedy) {
    if (names.empty()) return;
    ledger.add({code,
                Finding::quoted,
                remedy,
                {.subject = subject_of(names), .detail = fmt::format("{} {}", quoted_names(names), what)}});
  };
  if (reports_open_calls) {
    by_region(open_, "region-unclosed", "calls that began but did not end are left out",
              "end each region on the thread that began it, under the same name");
  }
  by_region(unmatched_, "region-unmatched-end", "ends without a begin were ignored",
            "check the spelling, and that the begin is on the same thread");
  by_region(untimed_, "region-too-deep",
            fmt::format("calls nested more than {} deep are counted, but measured only as part of the outermost",
                        OpenCalls::max_depth),
            "mark the outermost call only");
  by_event(estimated_, "counts-estimated",
           "had a counter for part of a region's time only, so the values are estimates",
           "count fewer events in one run for exact values");
  by_event(unscheduled_, "event-not-scheduled", "never had a counter in some regions",
           "measure for longer, shorten the turns, or count fewer events");
  by_event(user_only_, "user-mode-only", "counted in user mode only, for want of privilege",
           "to include the kernel, run 'sudo sysctl kernel.perf_event_paranoid=1'");
  by_event(out_of_range_, "metric-out-of-range", "came out at an impossible value in some regions",
           "mark larger regions, or count fewer events; check the formula");
  if (rows_without_buckets_ != 0) {
    ledger.add({"region-no-distribution",
                "memory ran short, so there is no distribution for {count:row}",
                "select fewer threads, or count fewer events",
                {.count = rows_without_buckets_}});
  }
}

void note_event_failures(results::StatResult& result, const RowMaker& maker, const std::vector<ThreadTotals>& threads) {
  Ledger& ledger = result.ledger;
  const auto& events = maker.description().events;
  std::map<std::string, std::set<std::string>> names_by_reason;
  for (std::size_t event = 0; event < events.size(); ++event) {
    const CounterPlan* counter = maker.counter_of(event);
    const Count& blank = events[event].blank;
    const bool is_told = event < result.values.counts.size() && result.values.counts[event].reason == blank.reason;
    if (counter == nullptr && !events[event].is_time && !events[event].socket_event && !is_told)
      names_by_reason[blank.reason].insert(blank.event);
    if (counter == nullptr) continue;
    std::map<int, std::uint64_t> threads_by_error;
    for (const ThreadTotals& thread : threads) ++threads_by_error[thread.errors[counter->event]];
    threads_by_error.erase(0);
    for (const auto& [error, count] : threads_by_error) {
      auto failure =
          kernel::explain_open_failure(error, attr_of(*counter), kernel::Target::self(), kernel::probe_host());
      if (error == EBADF) failure = {.cause = "the program closed its descriptor"};
      if (error == EBUSY && (counter->modifiers & CounterPlan::pinned) != 0) {
        failure = {.cause = "its group is pinned, and others had taken the counters",
                   .remedy = "leave out ':D', so that it can share them"};
      }
      if (error == EMFILE)
        failure = {.cause = "the program has no descriptors to spare", .remedy = "raise 'ulimit -n'"};
      if (error == EACCES && counter->may_leave_out_kernel != 0)
        failure.remedy = "run 'sudo sysctl kernel.perf_event_paranoid=1'";
      ledger.add({"partly-counted",
                  "'{subject}' is missing from the regions of {count:thread}: {detail}",
                  failure.remedy,
                  {.subject = blank.event, .count = count, .total = threads.size(), .detail = failure.cause}});
    }
  }
  if (const auto others =
          std::ranges::count_if(threads, [](const ThreadTotals& one) { return one.socket_error != 0; })) {
    ledger.add({"sockets-in-one-process",
                "socket-wide events leave out any time in which only the regions of {count:other thread} were open",
                "one process at a time reads them, with the privilege for -a; under MPI, run 'hodo stat' for each rank",
                {.count = static_cast<std::uint64_t>(others), .total = threads.size()}});
  }
  for (const auto& [reason, names] : names_by_reason) {
    ledger.add({"event-unsupported",
                Finding::quoted,
                "'hodo doctor' says what this machine can measure",
                {.subject = subject_of(names),
                 .detail = fmt::format("{} cannot be counted in regions: {}", quoted_names(names), reason)}});
  }
}

void note_thread_losses(Ledger& ledger, const SnapshotSummary& summary) {
  std::uint64_t lost_calls = 0;
  std::uint64_t slow_threads = 0;
  for (const ThreadTotals& thread : summary.threads) {
    lost_calls += thread.lost_calls;
    slow_threads += thread.slow_reads ? 1 : 0;
  }
  if (lost_calls != 0 || summary.unmeasured_threads != 0) {
    ledger.add(
        {"region-calls-lost",
         "{count:call} and {detail}",
         "use fewer and shorter names, or select fewer threads",
         {.count = lost_calls,
          .detail = fmt::format(
              "{} went unmeasured: memory ran out, or there are more than {} names or one of over {} bytes",
              counted(summary.unmeasured_threads, "thread"), with_commas(Names::limit), with_commas(max_name_size))}});
  }
  if (slow_threads != 0) {
    ledger.add({"region-slow-markers",
                "the markers of {count:thread} made system calls, as they could not map their counters",
                "raise 'ulimit -l'",
                {.count = slow_threads, .total = summary.threads.size()}});
  }
  if (summary.damaged) {
    ledger.add({"region-memory-damaged",
                "the program overwrote the memory that holds its regions, so some are missing or wrong",
                "look for a stray pointer in the program"});
  }
}

}  // namespace hodo::regions
