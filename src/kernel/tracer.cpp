#include "kernel/tracer.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <thread>

#include "kernel/system.hpp"

namespace hodo::kernel {
namespace {

/// A SIGSTOP that a program sends has a code of 0 or less.
bool is_overflow_signal(const siginfo_t& info) {
  return info.si_signo == SIGSTOP &&
         (info.si_code == SI_SIGIO || (info.si_code >= POLL_IN && info.si_code <= POLL_HUP));
}

bool has_overflow_signal_queued(pid_t tid) {
  siginfo_t info{};
  for (__ptrace_peeksiginfo_args next{0, 0, 1}; ::ptrace(PTRACE_PEEKSIGINFO, tid, &next, &info) == 1; ++next.off) {
    if (is_overflow_signal(info)) return true;
  }
  return false;
}

pid_t event_message(pid_t tid) {
  unsigned long message = 0;
  ::ptrace(PTRACE_GETEVENTMSG, tid, nullptr, &message);
  return static_cast<pid_t>(message);
}

}  // namespace

bool is_live_tracee(pid_t tid) {
  siginfo_t info{};
  return ::waitid(P_PID, static_cast<id_t>(tid), &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
         (info.si_pid == 0 || info.si_code == CLD_TRAPPED);
}

Tracer::Tracer(Observer& observer, Options options) : observer_{observer}, options_{options} {
  if (options.stops_at_overflow) guard_.emplace();
}

int Tracer::seize(pid_t tid) {
  const long children = options_.follow_children ? PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK : 0;
  if (::ptrace(PTRACE_SEIZE, tid, nullptr, children | PTRACE_O_TRACEEXEC) != 0) return errno;
  threads_.insert(tid);
  if (guard_) guard_->add(tid);
  return 0;
}

/// All stops are gathered before any thread goes on, or a busy one could stop again and starve the rest.
void Tracer::service() {
  for (siginfo_t info{}; ::waitid(P_ALL, 0, &info, WSTOPPED | WNOHANG | __WALL) == 0 && info.si_pid != 0; info = {}) {
    if (info.si_code == CLD_TRAPPED) stops_.emplace_back(info.si_pid, info.si_status);
  }
  while (handle_next_exit()) {
  }
  for (; stops_handled_ < stops_.size(); ++stops_handled_) {
    handle_stop(stops_[stops_handled_].first, stops_[stops_handled_].second);
  }
  stops_.clear();
  stops_handled_ = 0;
}

bool Tracer::handle_next_exit() {
  siginfo_t info{};
  if (::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || info.si_pid == 0) return false;
  if (info.si_code == CLD_TRAPPED) return false;
  const pid_t tid = info.si_pid;
  forget(tid);
  return tid != options_.own_child && ::waitid(P_PID, static_cast<id_t>(tid), &info, WEXITED | WNOHANG | __WALL) == 0;
}

void Tracer::handle_stop(pid_t tid, int status) {
  const int event = status >> 8;
  const int signal = status & 0xff;
  if (!traces(tid) && !is_live_tracee(tid)) return;  // It was killed after it stopped.
  adopt(tid);
  if (event == 0) {
    siginfo_t info{};
    const bool is_ours = options_.stops_at_overflow && signal == SIGSTOP &&
                         ::ptrace(PTRACE_GETSIGINFO, tid, nullptr, &info) == 0 && is_overflow_signal(info);
    if (is_ours && !detaching_) observer_.overflowed(tid);
    return resume(tid, is_ours ? 0 : signal, false);
  }
  if (event == PTRACE_EVENT_EXEC) {
    if (const pid_t former = event_message(tid); former != tid && traces(former)) {
      if (!detaching_) observer_.renamed(former, tid);
      forget(former);
    }
  } else if (event != PTRACE_EVENT_STOP) {
    // A new thread's own first stop may be reported much later. Its parent's report comes in order of birth.
    if (const pid_t child = event_message(tid); is_live_tracee(child)) adopt(child);
  }
  resume(tid, 0, event == PTRACE_EVENT_STOP && signal != SIGTRAP);
}

void Tracer::adopt(pid_t tid) {
  if (!threads_.insert(tid).second) return;
  if (guard_) guard_->add(tid);
  if (!detaching_) observer_.started(tid);
}

void Tracer::forget(pid_t tid) {
  if (threads_.erase(tid) == 0) return;
  if (guard_) guard_->remove(tid);
  if (!detaching_) observer_.ended(tid);
}

void Tracer::resume(pid_t tid, int signal, bool is_group_stop) {
  // A last overflow's SIGSTOP would outlive the tracing, so such a thread runs on until it reports it.
  if (detaching_ && !(options_.stops_at_overflow && has_overflow_signal_queued(tid))) {
    if (::ptrace(PTRACE_DETACH, tid, nullptr, long{signal}) == 0) forget(tid);
    return;
  }
  ::ptrace(is_group_stop && !detaching_ ? PTRACE_LISTEN : PTRACE_CONT, tid, nullptr, long{signal});
}

Tracer::~Tracer() {
  using namespace std::chrono_literals;
  detaching_ = true;
  for (const pid_t tid : threads_) ::ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
  // A thread that sleeps in the kernel for longer is let go by our exit, and the guard cancels its signal.
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  while (std::chrono::steady_clock::now() < deadline) {
    service();
    if (std::none_of(threads_.begin(), threads_.end(), is_alive)) return;
    std::this_thread::sleep_for(200us);
  }
}

}  // namespace hodo::kernel
