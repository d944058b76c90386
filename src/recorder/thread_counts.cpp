#include "recorder/thread_counts.hpp"

#include <algorithm>
#include <tuple>

#include "kernel/exit_counts.hpp"

namespace hodo::recorder {
namespace {

perf_event_attr counting_attr(const perf_event_attr& sampled, const Settings& settings, bool leads) {
  perf_event_attr attr{.type = sampled.type, .config = sampled.config, .sample_type = PERF_SAMPLE_TIME};
  attr.exclude_user = sampled.exclude_user;
  attr.exclude_kernel = sampled.exclude_kernel;
  attr.exclude_hv = sampled.exclude_hv;
  attr.use_clockid = sampled.use_clockid;
  attr.clockid = sampled.clockid;
  attr.sample_id_all = attr.inherit_stat = 1;
  attr.inherit = settings.scope.follow_children;
  attr.disabled = leads;
  attr.enable_on_exec = leads && !settings.starts_paused();
  // When the kernel swaps two threads' events, it swaps their counts back by position in each thread's list. A child's
  // list has the pinned groups first, by CPU. So these must be the first that were opened, and in that order.
  attr.pinned = leads;
  return attr;
}

}  // namespace

ThreadCounts::ThreadCounts(std::span<const PlannedEvent> events, const Settings& settings, pid_t pid) {
  const auto is_counted = [](const PlannedEvent& event) {
    return event.is_in_books() && event.attr.type == PERF_TYPE_SOFTWARE;
  };
  if (!settings.scope.launches() || !settings.counts_each_thread || std::ranges::none_of(events, is_counted)) return;
  for (const int cpu : settings.scope.list_cpus()) {
    const std::size_t leader = counters_.size();
    for (std::size_t index = 0; index < events.size(); ++index) {
      if (!is_counted(events[index])) continue;
      const bool leads = counters_.size() == leader;
      auto opened =
          kernel::EventFd::try_open(counting_attr(events[index].attr, settings, leads),
                                    kernel::Target::thread(pid, cpu), leads ? nullptr : &counters_[leader].fd);
      if (!opened.event) {
        counters_.clear();
        return;
      }
      counters_.push_back({std::move(*opened.event), index, leads});
    }
  }
}

void ThreadCounts::map_rings() {
  constexpr std::size_t room_for_4096_exits = 32;
  const auto maps_all = [&](std::size_t pages) {
    for (Counter& counter : counters_) counter.ring.reset();
    return std::ranges::all_of(counters_, [&](Counter& counter) {
      return (counter.ring = kernel::MappedRing::try_map(counter.fd, {.data_pages = pages})).has_value();
    });
  };
  for (std::size_t pages = room_for_4096_exits; pages > 0; pages /= 4) {
    if (maps_all(pages)) return;
  }
  counters_.clear();
}

void ThreadCounts::close_if_silent() {
  if (counters_.empty() || kernel_reports_) return;
  kernel_reports_ = kernel::reports_counts_at_exit();
  if (!kernel_reports_) counters_.clear();
}

void ThreadCounts::set_counting(bool on) const {
  for (const Counter& counter : counters_) {
    if (counter.leads) on ? counter.fd.enable() : counter.fd.disable();
  }
}

void ThreadCounts::add_to_poll(std::vector<pollfd>& entries) const {
  for (const Counter& counter : counters_) entries.push_back({counter.has_ended ? -1 : counter.fd.fd(), POLLIN, 0});
}

bool ThreadCounts::note_readiness(std::span<const pollfd> entries) {
  bool is_ready = false;
  for (std::size_t index = 0; index < counters_.size(); ++index) {
    is_ready |= entries[index].revents != 0;
    counters_[index].has_ended |= (entries[index].revents & (POLLHUP | POLLERR)) != 0;
  }
  return is_ready;
}

void ThreadCounts::drain(RecordStream& stream, std::span<const perfdata::Preamble::Attr* const> listed) {
  reports_.clear();
  for (Counter& counter : counters_) {
    counter.ring->data().drain([&](const perf_event_header& header, Bytes record) {
      if (header.type != PERF_RECORD_READ) return;
      kernel_reports_ = true;
      Cursor body{record.subspan(sizeof header)};
      const auto pid = body.read<Pid>();
      const auto tid = body.read<Tid>();
      if (const std::uint64_t value = body.u64(); value != 0)
        reports_.push_back({counter.event, tid, pid, body.read<Timestamp>(), value});
    });
  }
  // One record for all the CPUs that a thread ran on.
  const auto thread_of = [](const Report& report) { return std::tuple{report.event, report.tid}; };
  std::ranges::sort(reports_, {}, thread_of);
  for (auto first = reports_.begin(); first != reports_.end();) {
    Report sum = *first;
    while (++first != reports_.end() && thread_of(*first) == thread_of(sum)) sum.value += first->value;
    stream.add_thread_count(sum.pid, sum.tid, sum.time, *listed[sum.event], sum.value);
  }
}

std::optional<std::uint64_t> ThreadCounts::total(std::size_t event) const {
  std::optional<std::uint64_t> sum;
  for (const Counter& counter : counters_) {
    if (counter.event == event) sum = sum.value_or(0) + counter.fd.read().value_or(kernel::Reading{}).value;
  }
  return sum;
}

}  // namespace hodo::recorder
