#include "kernel/family.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "kernel/system.hpp"

namespace hodo::kernel {
namespace {

/// Nothing if there are no children; otherwise one that has ended, or 0.
std::optional<pid_t> look_at_children() {
  siginfo_t info{};
  if (::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return std::nullopt;
  return info.si_code == CLD_TRAPPED ? 0 : info.si_pid;
}

Usage usage_of_ended_children() {
  rusage used{};
  ::getrusage(RUSAGE_CHILDREN, &used);
  const auto count = [](long value) { return static_cast<std::uint64_t>(value); };
  const auto nanoseconds = [&](timeval time) { return count(time.tv_sec * 1'000'000'000 + time.tv_usec * 1000); };
  return {{nanoseconds(used.ru_utime), nanoseconds(used.ru_stime)},
          count(used.ru_minflt),
          count(used.ru_majflt),
          count(used.ru_nvcsw + used.ru_nivcsw),
          machine_time().tasks_started};
}

/// A parent is read before its children, so one that is collected meanwhile is missed and not counted twice.
std::optional<CpuTime> time_of(Pid pid, bool with_children) {
  const auto process = process_facts(pid);
  if (!process) return std::nullopt;
  CpuTime time = process->own;
  if (!with_children) return time;
  for (const Pid child : children_of(pid)) time += time_of(child, true).value_or(CpuTime{});
  return time += process->of_ended_children;
}

std::uint64_t switches_of(Pid pid, bool with_children) {
  std::uint64_t switches = context_switches_of(pid);
  if (!with_children) return switches;
  for (const Pid child : children_of(pid)) switches += switches_of(child, true);
  return switches;
}

std::vector<ProcessFacts> still_running(std::vector<ProcessFacts> processes) {
  std::erase_if(processes, [](const ProcessFacts& process) { return !process.is_running; });
  return processes;
}

}  // namespace

Usage& Usage::operator+=(const Usage& other) {
  time += other.time;
  minor_faults += other.minor_faults;
  major_faults += other.major_faults;
  context_switches += other.context_switches;
  tasks_started += other.tasks_started;
  fork_ns += other.fork_ns;
  is_final = is_final && other.is_final;
  is_of_one_program = is_of_one_program && other.is_of_one_program;
  return *this;
}

void Usage::divide(std::uint64_t runs) {
  for (auto* figure :
       {&time.user_ns, &time.system_ns, &minor_faults, &major_faults, &context_switches, &tasks_started, &fork_ns})
    *figure /= runs;
}

Family::Family(const std::vector<std::string>& command, const ChildOptions& options)
    : adopts_{!look_at_children()},
      usage_before_{usage_of_ended_children()},
      fork_ns_{clock_ns(CLOCK_THREAD_CPUTIME_ID)},
      command_{Child::hold(command, options)} {
  fork_ns_ = clock_ns(CLOCK_THREAD_CPUTIME_ID) - fork_ns_;
  adopts_ = adopts_ && ::prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

Family::~Family() {
  if (adopts_) ::prctl(PR_SET_CHILD_SUBREAPER, 0);
}

void Family::collect_orphans() {
  // An ended command stays until it is asked for, so that its name can still be read.
  for (pid_t ended = 0; adopts_ && (ended = look_at_children().value_or(0)) != 0;) {
    if ((ended == command_.pid() && !command_.was_collected()) || ::waitpid(ended, nullptr, WNOHANG) != ended) return;
  }
}

bool Family::has_ended() {
  if (!command_.try_wait()) return false;
  collect_orphans();
  return !adopts_ || !look_at_children();
}

std::vector<ProcessFacts> Family::members(bool with_daemons) {
  if (has_ended()) return {};
  const std::array self{Pid{::getpid()}};
  const pid_t session = ::getsid(0);
  auto processes = all_processes();
  std::erase_if(processes, [&](const ProcessFacts& process) {
    if (process.parent != self[0] || (raw(process.pid) == command_.pid() && !command_.was_collected())) return false;
    // Our own helpers send no signal when they end.
    return !adopts_ || process.exit_signal != SIGCHLD || (!with_daemons && process.session != session);
  });
  return descendants_among(processes, self);
}

std::vector<ProcessFacts> Family::running() { return still_running(members(/*with_daemons=*/true)); }

std::vector<ProcessFacts> Family::survivors() {
  constexpr int moments = 10;
  for (int moment = 0; moment < moments && !has_ended(); ++moment) ::usleep(5000);
  return running();
}

Usage Family::usage() {
  const auto uncollected = members(/*with_daemons=*/true);
  const Usage all = usage_of_ended_children();
  Usage usage{all.time.since(usage_before_.time),
              all.minor_faults - usage_before_.minor_faults,
              all.major_faults - usage_before_.major_faults,
              all.context_switches - usage_before_.context_switches,
              all.tasks_started - usage_before_.tasks_started,
              fork_ns_,
              uncollected.empty()};
  for (const ProcessFacts& process : uncollected) {
    (usage.time += process.own) += process.of_ended_children;
    usage.context_switches += context_switches_of(process.pid);
  }
  return usage;
}

void Family::signal_all_but_daemons(int number) {
  const auto processes = still_running(members(/*with_daemons=*/false));
  command_.send_signal(number);
  for (const ProcessFacts& process : processes) {
    if (raw(process.pid) != command_.pid()) ::kill(raw(process.pid), number);
  }
}

bool Family::terminate(std::chrono::nanoseconds patience, const std::function<bool()>& wait) {
  using Clock = std::chrono::steady_clock;
  const auto ends_within = [&](std::chrono::nanoseconds time) {
    const auto deadline = Clock::now() + time;
    while (!command_.try_wait() || !still_running(members(/*with_daemons=*/false)).empty()) {
      if (Clock::now() >= deadline || !wait()) return false;
    }
    return true;
  };
  signal_all_but_daemons(SIGTERM);
  if (ends_within(patience)) return false;
  signal_all_but_daemons(SIGKILL);
  ends_within(std::chrono::seconds{1});  // Another user's process takes no signal from us.
  return true;
}

void warn_of_survivors(std::span<const ProcessFacts> survivors, Ledger& ledger) {
  if (survivors.empty()) return;
  ledger.add(
      {"children-running",
       "what the command started was still running when measuring ended, and its later work is left out: {subject}",
       "add --wait-children, or make the command wait for them",
       {.subject = list_of(survivors), .count = survivors.size()}});
}

std::size_t settle_earlier_children(std::vector<pid_t>& processes, bool take_them, Ledger& ledger) {
  if (processes.empty()) return 0;
  std::vector<Pid> roots(processes.size());
  std::ranges::transform(processes, roots.begin(), [](pid_t pid) { return Pid{pid}; });
  auto all = all_processes();
  std::erase_if(all, [](const ProcessFacts& process) { return raw(process.pid) == ::getpid(); });
  const auto children = still_running(descendants_among(all, roots));
  if (take_them) {
    for (const ProcessFacts& child : children) processes.push_back(raw(child.pid));
  } else if (!children.empty()) {
    ledger.add({"children-left-out",
                "children that were running already are left out: {subject}",
                "add --with-children to take them in",
                {.subject = list_of(children), .count = children.size()}});
  }
  return processes.size() - roots.size();
}

AttachedTime::AttachedTime(std::span<const pid_t> processes, bool with_switches)
    : start_ns_{clock_ns(CLOCK_BOOTTIME)}, with_switches_{with_switches} {
  for (const pid_t number : processes) {
    const Pid pid{number};
    const bool with_children = threads_of(number).size() == 1 && children_of(pid).empty();
    const CpuTime time = time_of(pid, with_children).value_or(CpuTime{});
    const std::uint64_t switches = with_switches ? switches_of(pid, with_children) : 0;
    watched_[pid] = {with_children, time, time, switches, switches};
  }
}

void AttachedTime::watch_later_children(Pid pid, Watched& parent) {
  std::vector<Pid> children = children_of(pid);
  std::ranges::sort(children);
  for (const Pid child : children) {
    if (std::ranges::binary_search(parent.children, child)) continue;
    if (const auto facts = process_facts(child); facts && facts->start_ns > start_ns_)
      watched_.try_emplace(child, Watched{.with_children = true});
  }
  parent.children = std::move(children);
}

Usage AttachedTime::look() {
  for (auto& [pid, process] : watched_) {
    if (!process.with_children) watch_later_children(pid, process);
  }
  Usage sum = of_ended_;
  for (auto next = watched_.begin(); next != watched_.end();) {
    auto& [pid, process] = *next;
    const auto now = time_of(pid, process.with_children);
    if (now && now->total_ns() > process.latest.total_ns()) process.latest = *now;
    const CpuTime used = process.latest.since(process.at_start);
    // With many threads they are dear to read, and need not be exact.
    if (with_switches_ && used.total_ns() > process.switches_due_ns) {
      process.most_switches = std::max(process.most_switches, switches_of(pid, process.with_children));
      process.switches_due_ns = used.total_ns() + used.total_ns() / 4;
    }
    const Usage usage{.time = used, .context_switches = process.most_switches - process.switches_at_start};
    sum += usage;
    if (!now) of_ended_ += usage;
    next = now ? std::next(next) : watched_.erase(next);
  }
  return sum;
}

}  // namespace hodo::kernel
