#include "analysis/critical_path.hpp"

#include <algorithm>
#include <map>

namespace hodo::analysis {
namespace {

using store::ThreadTime;

class PathWalker {
 public:
  PathWalker(std::span<const replay::TimeRange> recorded, std::vector<PathLink> links,
             std::span<const ThreadTime> threads)
      : recorded_{recorded}, links_{std::move(links)} {
    std::ranges::sort(links_, {}, [](const PathLink& link) { return std::pair{link.tid, link.start}; });
    for (const ThreadTime& thread : threads) lives_[{thread.tid, thread.start}] = &thread;
  }

  /// When the thread last ran. One that is blocked at the end, or has never run, holds up nothing.
  [[nodiscard]] Timestamp last_activity(const ThreadTime& thread) const {
    if (thread.on_cpu_ns() == 0) return thread.start;
    const PathLink* last = link_before(thread, thread.end);
    return last != nullptr && last->end == thread.end && last->cause != perfdata::WaitCause::runnable ? last->start
                                                                                                      : thread.end;
  }

  /// The time from `start` to the end of a thread's life, for all of which it was blocked.
  void add_last_wait(const ThreadTime& thread, Timestamp start) {
    const PathLink* link = link_before(thread, thread.end);
    if (link != nullptr) add_block(thread, *link, start, thread.end);
  }

  std::vector<profile::PathStep> walk(const ThreadTime* thread, Timestamp now) {
    // Time goes back with each link, and only so many wakings can be at one moment.
    for (std::size_t steps = 0; thread != nullptr && steps <= 2 * (links_.size() + lives_.size()); ++steps) {
      profile::PathStep& step = steps_[thread].first;
      const PathLink* link = link_before(*thread, now);
      const Timestamp ran_from = link != nullptr ? std::min(link->end, now) : thread->start;
      step.running_ns += replay::ns_within(recorded_, ran_from, now);
      step.start = now = ran_from;
      if (link == nullptr) {
        thread = life_at(thread->started_by, now);
      } else if (const ThreadTime* waker =
                     link->end == now && link->waker != thread->tid ? life_at(link->waker, now) : nullptr) {
        thread = waker;
      } else if (link->cause == perfdata::WaitCause::runnable) {
        step.runnable_ns += now - link->start;
        step.start = now = link->start;
      } else {
        add_block(*thread, *link, link->start, now);
        now = link->start;
      }
    }
    std::vector<profile::PathStep> path;
    for (auto& [owner, entry] : steps_) path.emplace_back(std::move(entry.first)).thread = *owner;
    std::ranges::sort(path, [](const auto& a, const auto& b) {
      return std::pair{b.total_ns(), a.start} < std::pair{a.total_ns(), b.start};
    });
    return path;
  }

 private:
  void add_block(const ThreadTime& thread, const PathLink& link, Timestamp start, Timestamp end) {
    auto& [step, longest_ns] = steps_[&thread];
    const std::uint64_t blocked_ns = replay::ns_within(recorded_, start, end);
    step.blocked_ns += blocked_ns;
    step.start = start;
    if (blocked_ns > longest_ns)
      std::tie(longest_ns, step.blocked_in, step.cause) = std::tuple{blocked_ns, link.function->name, link.cause};
  }

  [[nodiscard]] const PathLink* link_before(const ThreadTime& thread, Timestamp time) const {
    const auto next = std::ranges::lower_bound(links_, std::pair{thread.tid, time}, {},
                                               [](const PathLink& link) { return std::pair{link.tid, link.start}; });
    return next != links_.begin() && next[-1].tid == thread.tid && next[-1].start >= thread.start ? &next[-1] : nullptr;
  }

  /// A thread wakes its parent some time after its recorded end.
  [[nodiscard]] const ThreadTime* life_at(Tid tid, Timestamp time) const {
    const auto next = lives_.upper_bound({tid, time});
    return next != lives_.begin() && std::prev(next)->first.first == tid ? std::prev(next)->second : nullptr;
  }

  std::span<const replay::TimeRange> recorded_;
  std::vector<PathLink> links_;
  std::map<std::pair<Tid, Timestamp>, const ThreadTime*> lives_;
  std::map<const ThreadTime*, std::pair<profile::PathStep, std::uint64_t>> steps_;  ///< Each with its longest block.
};

}  // namespace

std::vector<profile::PathStep> critical_path(std::span<const replay::TimeRange> recorded, std::vector<PathLink> links,
                                             std::span<const ThreadTime> threads, Tid command) {
  if (threads.empty()) return {};
  PathWalker walker{recorded, std::move(links), threads};
  if (const auto own = std::ranges::find(threads, command, &ThreadTime::tid); own != threads.end())
    return walker.walk(&*own, own->end);
  const auto last =
      std::ranges::max_element(threads, {}, [&](const ThreadTime& thread) { return walker.last_activity(thread); });
  // If all were blocked when the recording ended, the path ends with the wait of the one that ran last.
  const auto survivor = std::ranges::max_element(
      threads, {}, [&](const ThreadTime& thread) { return std::pair{thread.end, walker.last_activity(thread)}; });
  const Timestamp end = walker.last_activity(*last);
  if (survivor->end > end) walker.add_last_wait(*survivor, end);
  return walker.walk(&*last, end);
}

}  // namespace hodo::analysis
