#include "recorder/programmed_threads.hpp"

#include <fmt/format.h>
#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>

#include "base/core/arithmetic.hpp"
#include "base/core/error.hpp"
#include "base/text/display.hpp"
#include "kernel/system.hpp"

namespace hodo::recorder {
namespace {

Error cannot_trace(pid_t tid, int code) {
  return system_error(
      fmt::format("cannot trace thread {}, which programmed periods, companions and sets need", tid), code,
      "end any debugger on it; to attach, run as root or set kernel.yama.ptrace_scope to 0; or use plain -c or -F");
}

/// Later threads get smaller rings, so that locked memory lasts for more of them.
std::size_t thread_ring_pages(const sampling::ThreadPlan& plan, std::size_t open_threads) {
  std::size_t sample_bytes = 1024;
  for (const auto& set : plan.sets) {
    for (const auto& member : set.members)
      sample_bytes = std::max<std::size_t>(sample_bytes, member.attr.sample_stack_user);
  }
  const auto bytes = sample_bytes * (open_threads < 32 ? 32 : 4);
  return std::bit_ceil((bytes + kernel::page_size() - 1) / kernel::page_size());
}

}  // namespace

ProgrammedThreads::ProgrammedThreads(std::span<const sampling::ThreadPlan> plans, const Settings& settings, pid_t child,
                                     perfdata::Preamble& preamble, perfdata::Notes& notes)
    : settings_{settings}, epoll_{::epoll_create1(EPOLL_CLOEXEC)} {
  for (const auto& plan : plans) programs_.push_back({plan, {plan, preamble, notes}, sampling::Totals{plan}});
  if (!epoll_) throw system_error("cannot watch the threads' rings", errno);
  tracer_.emplace(
      static_cast<Observer&>(*this),
      kernel::Tracer::Options{
          .follow_children = settings.scope.follow_children, .stops_at_overflow = true, .own_child = child});
  if (settings.scope.attaches()) {
    attach(settings.scope);
    return;
  }
  if (const int code = tracer_->seize(child)) throw cannot_trace(child, code);
  running_ = !settings.starts_paused();
  open(child, running_);
}

/// A thread that a traced one starts is traced from birth, and refuses to be seized again.
void ProgrammedThreads::attach(const Scope& scope) {
  for (bool first_pass = true, found = true; std::exchange(found, false); first_pass = false) {
    for (const pid_t tid : scope.list_threads(/*may_be_gone=*/!first_pass)) {
      if (tracer_->traces(tid)) continue;
      const int code = tracer_->seize(tid);
      if (code != 0 && threads_.empty() && kernel::is_alive(tid)) throw cannot_trace(tid, code);
      if (code != 0) continue;
      found = true;
      threads_.empty() ? open(tid, false) : started(tid);
    }
  }
}

void ProgrammedThreads::open(pid_t tid, bool on_exec) {
  const std::uint64_t stream = threads_seen_++;
  Thread thread;
  for (const Program& program : programs_) {
    const std::size_t pages = thread_ring_pages(program.plan, threads_.size());
    auto& counters = thread.counters.emplace_back(
        program.plan, sampling::ThreadSetup{tid, stream, {sampling::Interruption::Kind::stop}, pages, on_exec});
    epoll_event wanted{EPOLLIN | EPOLLET, {}};
    ::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, counters.ring_fd(), &wanted);
    if (running_ && !on_exec) counters.set_running(true);
  }
  threads_.try_emplace(tid, std::move(thread));
}

void ProgrammedThreads::started(pid_t tid) {
  try {
    open(tid, false);
  } catch (const Error& error) {
    if (!kernel::is_live_tracee(tid)) return;
    ++threads_missed_;
    miss_cause_ = error.what();
  }
}

void ProgrammedThreads::collect(Thread& thread) {
  for (std::size_t index = 0; index < programs_.size(); ++index) {
    auto& counters = thread.counters[index];
    while (const auto* overflow = counters.next()) {
      programs_[index].writer.put(samples_, *overflow);
      thread.last_overflow_ns = overflow->head.time_ns;
      if (++thread.samples % settings_.programming.batch == 0) counters.hand_over(*overflow->counter);
    }
  }
}

void ProgrammedThreads::overflowed(pid_t tid) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return;
  ++stops_;
  for (auto& counters : found->second.counters) counters.begin_service();
  collect(found->second);
  for (auto& counters : found->second.counters) counters.end_service();
  const auto since = std::exchange(found->second.last_overflow_ns, 0);
  if (const auto now = settings_.now_ns(); since != 0 && now > since) stopped_ns_ += *now - since;
}

void ProgrammedThreads::renamed(pid_t from, pid_t to) {
  ended(to);
  auto node = threads_.extract(from);
  if (!node) return;
  node.key() = to;
  for (auto& counters : node.mapped().counters) counters.rename(to);
  threads_.insert(std::move(node));
}

void ProgrammedThreads::ended(pid_t tid) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return;
  Thread& thread = found->second;
  for (auto& counters : thread.counters) counters.set_running(false);
  collect(thread);
  for (std::size_t index = 0; index < programs_.size(); ++index)
    programs_[index].totals.add(thread.counters[index].totals());
  threads_.erase(found);
}

void ProgrammedThreads::set_running(bool running) {
  if (std::exchange(running_, running) == running) return;
  for (auto& [tid, thread] : threads_) {
    for (auto& counters : thread.counters) counters.set_running(running);
  }
}

void ProgrammedThreads::drain(perfdata::ByteBuilder& out) {
  std::array<epoll_event, 256> ready{};
  ::epoll_wait(epoll_.get(), ready.data(), ready.size(), 0);
  for (auto& [tid, thread] : threads_) collect(thread);
  out.put(samples_.bytes());
  samples_.clear();
}

/// Each program is enabled all the time, but can run only on its own kind of core. Only time in which none ran is lost.
void ProgrammedThreads::leave_out_time_on_other_cores() {
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;
  for (const Program& program : programs_) {
    std::uint64_t own_ns = 0;
    for (const auto& set : program.totals.sets) {
      own_ns += set.enabled_ns;
      running_ns += set.running_ns;
    }
    enabled_ns = std::max(enabled_ns, own_ns);
  }
  // The groups are never switched on and off at quite the same moment.
  const std::uint64_t lost_ns = running_ns >= enabled_ns - enabled_ns / 50 ? 0 : less_by(enabled_ns, running_ns);
  for (Program& program : programs_) {
    for (auto& set : program.totals.sets)
      set.enabled_ns = set.running_ns + lost_ns / programs_.size() / program.totals.sets.size();
  }
}

void ProgrammedThreads::finish(perfdata::Notes& notes, Ledger& ledger) {
  while (!threads_.empty()) ended(threads_.begin()->first);
  tracer_.reset();
  if (programs_.size() > 1) leave_out_time_on_other_cores();
  for (const auto& [plan, writer, totals] : programs_) {
    sampling::note_totals(notes, plan, sampling::summarize(plan, totals));
    ledger.merge(sampling::findings_of(plan, totals));
  }
  notes.add("overflow_stops", {std::to_string(stops_), std::to_string(stopped_ns_)});
  if (threads_missed_ == 0) return;
  ledger.add({"threads-missed",
              "{count} of {total:thread} have no samples: {detail}",
              "raise 'ulimit -n' and 'ulimit -l', since each thread has its own events and ring",
              {.count = threads_missed_, .total = threads_seen_, .detail = miss_cause_}});
}

std::vector<CpuRings::Count> ProgrammedThreads::final_counts() const {
  std::vector<CpuRings::Count> counts;
  if (tracer_) return counts;
  std::size_t event = 0;
  for (const auto& [plan, writer, totals] : programs_) {
    for (std::size_t set = 0; set < plan.sets.size(); ++set) {
      for (const auto& counter : plan.sets[set].counters) {
        counts.push_back({.event = event, .tid = 0, .value = totals.sets[set].counters[counter.member].count});
        event += 1 + counter.companions.size();
      }
    }
  }
  return counts;
}

std::string ProgrammedThreads::cost() const {
  if (stops_ == 0) return {};
  auto text = fmt::format("to set exact periods, the target was stopped {}", counted(stops_, "time"));
  if (stopped_ns_ == 0) return text;
  const auto all_ns = static_cast<double>(stopped_ns_);
  return text + fmt::format(", for at least {} each and {} in all", duration_text(all_ns / static_cast<double>(stops_)),
                            duration_text(all_ns));
}

}  // namespace hodo::recorder
