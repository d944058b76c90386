#include "recorder/wait_watcher.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/io/procfs.hpp"
#include "kernel/event_fd.hpp"
#include "kernel/system.hpp"
#include "perfdata/registers.hpp"
#include "recorder/blocked_thread.hpp"
#include "recorder/record_views.hpp"

namespace hodo::recorder {
namespace {

constexpr std::uint64_t least_wait_for_a_look_ns = 500'000;
constexpr std::uint32_t looked_at_stack_size = 32 << 10;

}  // namespace

perf_event_attr attr_of_looks(const Settings& settings) {
  perf_event_attr attr = kernel::dummy_event_attr();
  attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN |
                     PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attr.sample_period = attr.sample_id_all = attr.exclude_callchain_user = 1;
  attr.sample_regs_user = perfdata::stack_pointer_and_program_counter;
  attr.sample_stack_user = 8;
  attr.use_clockid = settings.clock.has_value();
  attr.clockid = settings.clock.value_or(0);
  return attr;
}

WaitWatcher::WaitWatcher(const perfdata::Preamble& preamble, const Settings& settings)
    : settings_{settings},
      events_{event_list_of(preamble)},
      sideband_{preamble.events.front().attr, preamble.events.front().ids.front()},
      sample_id_{preamble.events.back().ids.front()},
      kernel_gives_stacks_{preamble.wait_events > 1},
      kernel_gives_wakers_{preamble.wait_events > 2},
      is_sampling_{!settings.starts_paused()},
      stack_(std::max(looked_at_stack_size, std::min<std::uint32_t>(settings.call_graph.stack_bytes, 60 << 10))) {}

Timestamp WaitWatcher::now() const { return Timestamp{settings_.now_ns().value_or(0)}; }

std::optional<std::chrono::nanoseconds> WaitWatcher::interval() const {
  return kernel_gives_wakers_ || !is_sampling_ ? std::nullopt : std::optional{std::chrono::milliseconds{2}};
}

void WaitWatcher::add_running_threads(perfdata::ByteBuilder& out) {
  const auto add = [&](Pid pid, Tid tid) {
    threads_[tid] = {.pid = pid};
    look_at(pid, tid, out, /*follows_holder=*/false);
  };
  const Scope& scope = settings_.scope;
  for (const pid_t tid : scope.attaches() ? scope.list_threads(/*may_be_gone=*/true) : std::vector<pid_t>{}) {
    if (const auto pid = process_of(Tid{tid})) add(*pid, Tid{tid});
  }
  for (const Pid pid : scope.is_system_wide() ? scope.list_processes() : std::set<Pid>{}) {
    for (const pid_t tid : kernel::threads_of(raw(pid))) add(pid, Tid{tid});
  }
}

void WaitWatcher::set_sampling(bool on) {
  if (std::exchange(is_sampling_, on) || !on) return;
  for (auto& [tid, thread] : threads_) {
    if (thread.needs_look) list(tid, thread);
  }
}

void WaitWatcher::list(Tid tid, Thread& thread) {
  if (!std::exchange(thread.is_listed, true)) due_.push_back(tid);
}

void WaitWatcher::follow(const perfdata::RecordView& record) {
  const std::uint32_t type = record.header.type;
  if (type == PERF_RECORD_SAMPLE && kernel_gives_wakers_) {
    const perfdata::Event* event = events_.of_sample(record.body);
    if (event == nullptr || raw(event->id) + 2 != events_.all().size()) return;
    Cursor body{record.body};
    body.skip(perfdata::size_of_fields(event->attr.sample_type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP));
    const auto [pid, tid, time] = std::tuple{body.read<Pid>(), body.read<Tid>(), body.read<Timestamp>()};
    if (raw(tid) > 0 && !threads_.contains(tid) && named_wakers_.insert(tid).second)
      new_wakers_.emplace_back(pid, tid, time);
  } else if (const auto task = type == PERF_RECORD_EXIT ? perfdata::TaskRecord::parse(record) : std::nullopt) {
    // The rings come one after another, and a thread that calls exec takes the id of one that has just ended.
    if (const auto found = threads_.find(task->tid);
        found != threads_.end() && found->second.last_switch <= events_.trailer(record).time)
      threads_.erase(found);
    named_wakers_.insert(task->tid);  // It has yet to wake its parent.
  } else if (perfdata::is_switch(type)) {
    const perfdata::Trailer trailer = events_.trailer(record);
    if (raw(trailer.tid) <= 0) return;
    Thread& thread = threads_[trailer.tid];
    // The rings come one after another.
    if (trailer.time < thread.last_switch) return;
    const unsigned how = record.header.misc & (PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    const bool is_blocked = how == PERF_RECORD_MISC_SWITCH_OUT;
    thread.has_woken |= (thread.is_blocked || thread.pid == no_pid) && !kernel_gives_wakers_;
    thread.pid = trailer.pid;
    thread.last_switch = trailer.time;
    thread.is_blocked = is_blocked;
    thread.needs_look = is_blocked && !(kernel_gives_stacks_ && is_sampling_);
    if (is_sampling_ && (thread.needs_look || thread.has_woken)) list(trailer.tid, thread);
  }
}

void WaitWatcher::attend(perfdata::ByteBuilder& records, std::size_t start) {
  constexpr std::size_t most_wakers_remembered = 1 << 16;
  for_each_record_view(records.bytes().subspan(start),
                       [this](const perfdata::RecordView& record, Bytes) { follow(record); });
  for (const auto& [pid, tid, time] : new_wakers_) {
    const std::string name = threads_.contains(tid) ? "" : kernel::thread_name(raw(tid));
    if (!name.empty()) sideband_.put_name(records, pid, tid, name, time - 1U);
  }
  new_wakers_.clear();
  if (named_wakers_.size() > most_wakers_remembered) named_wakers_.clear();
  const Timestamp time = now();
  std::erase_if(due_, [&](Tid tid) { return !serve(tid, time, records); });
}

bool WaitWatcher::serve(Tid tid, Timestamp now, perfdata::ByteBuilder& out) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return false;
  Thread& thread = found->second;
  if (is_sampling_ && thread.needs_look && now >= thread.last_switch + least_wait_for_a_look_ns) {
    look_at(thread.pid, tid, out);
  } else if (std::exchange(thread.has_woken, false)) {
    const std::uint64_t delay = run_delay_of(thread.pid, tid);
    if (delay != perfdata::ThreadLook::no_delay)
      sideband_.put_look(out, thread.pid, tid, this->now(), {.run_delay_ns = delay});
  }
  return thread.is_listed = is_sampling_ && thread.needs_look;
}

void WaitWatcher::look_at(Pid pid, Tid tid, perfdata::ByteBuilder& out, bool follows_holder) {
  Thread& thread = threads_.at(tid);
  thread.needs_look = thread.has_woken = false;
  const Timestamp before = now();
  auto found = look_at_thread(pid, tid, stack_);
  if (!found) return;
  refusals_ += found->was_refused ? 1 : 0;
  if (!kernel_gives_wakers_) found->look.run_delay_ns = run_delay_of(pid, tid);
  const Timestamp time = before + (now() - before) / 2;
  // Until it switches, nothing else says where it is.
  const auto facts =
      thread.last_switch == Timestamp{} ? process_facts(Pid{raw(tid)}, /*first_thread_only=*/true) : std::nullopt;
  sideband_.put_look(out, pid, tid, time, found->look, facts ? facts->last_cpu : no_cpu);
  if (found->stack_size != 0) {
    const std::size_t record = out.begin_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    out.u64(sample_id_);
    out.u64(raw(found->program_counter));
    out.put(bytes_of(std::array{raw(pid), raw(tid)}));
    out.u64(raw(time) + 1);
    out.put(bytes_of(std::array{raw(no_cpu), 0}));
    out.u64(0);  // The call chain's length.
    out.u64(PERF_SAMPLE_REGS_ABI_64);
    out.u64(raw(found->stack_pointer));
    out.u64(raw(found->program_counter));
    out.u64(found->stack_size);
    out.put(std::span{stack_}.first(found->stack_size));
    out.u64(found->stack_size);
    out.end_record(record);
  }
  const auto holder = threads_.find(found->look.holder);
  if (follows_holder && holder != threads_.end() && holder->second.needs_look) look_at(pid, holder->first, out, false);
}

void WaitWatcher::add_warnings(Ledger& ledger) const {
  if (refusals_ == 0) return;
  ledger.add({"off-cpu-no-stacks",
              "the stacks of {count:blocked thread} could not be read: that needs the right to attach a debugger",
              ::geteuid() == 0
                  ? "a security policy or a missing CAP_SYS_PTRACE denies it even to root; their times are still right"
                  : "launch the program under 'hodo record', run as root, or set kernel.yama.ptrace_scope to 0",
              {.count = refusals_}});
}

}  // namespace hodo::recorder
