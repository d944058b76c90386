#include "replay/scan/thread_timer.hpp"

namespace hodo::replay {

ThreadTimer::Sums& ThreadTimer::sums_of(std::uint32_t thread) {
  if (thread >= sums_.size()) sums_.resize(2 * std::size_t{thread} + 1);
  return sums_[thread];
}

std::uint64_t ThreadTimer::selected_ns(Sample context, Timestamp named_at, Timestamp start, Timestamp end) {
  context.comm = history_.thread_at(context.pid, context.tid, {named_at, UINT64_MAX}).comm;
  return filter_.accepts_at_any_time(context) ? ns_within(filter_.times(), start, end) : 0;
}

void ThreadTimer::add_run(const ThreadSpan& span, std::uint32_t thread, Timestamp start, Timestamp end, Cpu cpu,
                          std::uint32_t region) {
  if (filter_.accepts_all()) return static_cast<void>(sums_of(thread).running_ns += end - start);
  while (start < end) {
    // Its name and its region may change as it runs.
    Timestamp until = std::min(end, history_.thread_at(span.pid, span.tid, {start, UINT64_MAX}).until.time);
    if (filter_.names_regions() && !history_.calls().calls().empty())
      region = history_.calls().region_at(span.tid, start, until);
    until = std::max(until, start + 1U);
    sums_of(thread).running_ns +=
        selected_ns({.pid = span.pid, .tid = span.tid, .cpu = cpu, .region = region}, start, start, until);
    start = until;
  }
}

void ThreadTimer::add_wait(const Wait& wait) {
  const auto selected = [&](Cpu cpu, Timestamp start, Timestamp end) {
    if (filter_.accepts_all()) return end - start;
    return selected_ns({.pid = wait.pid, .tid = wait.tid, .cpu = cpu, .region = wait.region}, wait.start, start, end);
  };
  const std::uint64_t blocked_ns = selected(wait.cpu, wait.start, wait.woken);
  const std::uint64_t runnable_ns = selected(wait.next_cpu, wait.woken, wait.end);
  Sums& sums = sums_of(wait.thread);
  sums.blocked_ns += blocked_ns;
  sums.runnable_ns += runnable_ns;
  sums.preempted_ns += wait.was_preempted ? runnable_ns : 0;
  sums.waits += blocked_ns + runnable_ns != 0 ? 1 : 0;
}

store::AllThreadsTime ThreadTimer::sum(std::size_t thread_count) const {
  store::AllThreadsTime all;
  for (const Sums& sums : std::span{sums_}.first(std::min(thread_count, sums_.size()))) {
    all.count += sums.running_ns + sums.waits != 0 ? 1 : 0;
    all.on_cpu_ns += sums.running_ns;
    all.runnable_ns += sums.runnable_ns;
    all.blocked_ns += sums.blocked_ns;
  }
  return all;
}

std::vector<store::ThreadTime> ThreadTimer::by_thread(std::span<const ThreadSpan> spans) const {
  // A build has tens of thousands, so they are ordered before they get their texts.
  std::vector<std::tuple<std::uint64_t, Tid, Timestamp, std::size_t>> longest_first;
  for (std::size_t index = 0; index < std::min(spans.size(), sums_.size()); ++index) {
    const Sums& sums = sums_[index];
    if (sums.running_ns + sums.waits != 0)
      longest_first.emplace_back(~(sums.running_ns + sums.blocked_ns + sums.runnable_ns), spans[index].tid,
                                 spans[index].start, index);
  }
  std::ranges::sort(longest_first);
  // In the order of their starts, what is known of them lies together.
  constexpr std::size_t left_out = SIZE_MAX;
  std::vector<std::size_t> ranks(spans.size(), left_out);
  for (std::size_t rank = 0; rank < longest_first.size(); ++rank) ranks[std::get<3>(longest_first[rank])] = rank;
  std::vector<store::ThreadTime> threads(longest_first.size());
  const Processes& processes = history_.processes();
  for (std::size_t index = 0; index < spans.size(); ++index) {
    if (ranks[index] == left_out) continue;
    const auto& [running_ns, blocked_ns, runnable_ns, preempted_ns, waits] = sums_[index];
    const ThreadSpan& span = spans[index];
    const Process& process = processes[processes.at(span.pid, span.start)];
    const std::string& comm = history_.thread_at(span.pid, span.tid, {span.end, 0}).comm->name;
    const bool is_step = raw(span.tid) == raw(span.pid) && !process.command_line.empty();
    threads[ranks[index]] = {span.pid,
                             span.tid,
                             comm,
                             running_ns + blocked_ns + runnable_ns,
                             blocked_ns + runnable_ns,
                             runnable_ns,
                             preempted_ns,
                             waits,
                             span.start,
                             span.end,
                             span.parent,
                             processes[process.parent].pid,
                             process.command_line,
                             is_step ? process.step() : comm};
  }
  return threads;
}

}  // namespace hodo::replay
