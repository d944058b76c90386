#include "kernel/birth_watch.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cerrno>

#include "base/core/error.hpp"
#include "kernel/child.hpp"
#include "kernel/ring.hpp"
#include "kernel/system.hpp"

namespace hodo::kernel {
namespace {

int ptrace_event_of(int status) { return status >> 16; }

/// The signal that a stopped thread was about to receive, if that is why it stopped.
long pending_signal(int status) { return ptrace_event_of(status) == 0 ? WSTOPSIG(status) : 0; }

void resume_tracee(pid_t tid, int status) {
  const bool job_control_stop = ptrace_event_of(status) == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
  ::ptrace(job_control_stop ? PTRACE_LISTEN : PTRACE_CONT, tid, nullptr, pending_signal(status));
}

}  // namespace

BirthWatch::BirthWatch(pid_t root) : root_{root}, running_{root} {
  constexpr long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
  if (::ptrace(PTRACE_SEIZE, root, nullptr, options) != 0) {
    throw system_error("cannot follow the command's threads with ptrace", errno,
                       "detach any debugger, or start the program first and use -p");
  }
}

void BirthWatch::note_offspring(pid_t tid, int status) {
  const int event = ptrace_event_of(status);
  if (event != PTRACE_EVENT_CLONE && event != PTRACE_EVENT_FORK && event != PTRACE_EVENT_VFORK) return;
  unsigned long offspring = 0;
  ::ptrace(PTRACE_GETEVENTMSG, tid, nullptr, &offspring);
  if (!running_.contains(static_cast<pid_t>(offspring))) expected_.insert(static_cast<pid_t>(offspring));
}

void BirthWatch::take_news(const Handler& born, const Handler& ended) {
  while (news_.take()) {
  }
  for (;;) {
    siginfo_t news{};
    if (::waitid(P_ALL, 0, &news, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || news.si_pid == 0) return;
    const pid_t tid = news.si_pid;
    const bool has_ended = news.si_code != CLD_TRAPPED;
    if (has_ended && running_.erase(tid) != 0) ended(tid);
    if (has_ended && tid == root_) return;
    expected_.erase(tid);
    if (!has_ended && running_.insert(tid).second) born(tid);

    // Without WEXITED, so that a thread killed meanwhile is left for the next round.
    siginfo_t taken{};
    ::waitid(P_PID, static_cast<id_t>(tid), &taken, (has_ended ? WEXITED : WSTOPPED) | WNOHANG | __WALL);
    if (has_ended || taken.si_pid == 0) continue;
    const int status = W_STOPCODE(taken.si_status);
    note_offspring(tid, status);
    resume_tracee(tid, status);
  }
}

BirthWatch::~BirthWatch() {
  // Only a stopped thread can be let go. One that is stopping for a birth adds its offspring to `expected_`.
  expected_.merge(running_);
  while (!expected_.empty()) {
    const pid_t tid = expected_.extract(expected_.begin()).value();
    const bool lives = is_alive(tid);
    if (!lives && tid == root_) continue;
    ::ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
    int status = 0;
    if (::waitpid(tid, &status, __WALL | (lives ? 0 : WNOHANG)) != tid || !WIFSTOPPED(status)) continue;
    note_offspring(tid, status);
    ::ptrace(PTRACE_DETACH, tid, nullptr, pending_signal(status));
  }
}

bool reports_counts_at_exit() {
  perf_event_attr attr = dummy_event_attr();
  attr.disabled = 0;
  attr.inherit = 1;
  attr.inherit_stat = 1;
  const auto event = EventFd::try_open(attr, Target::thread(0, online_cpus().front())).event;
  // An event that is not inherited stops the kernel from swapping the first with the child's copy.
  const auto anchor = EventFd::try_open(dummy_event_attr(), Target::self()).event;
  auto ring = event ? MappedRing::try_map(*event, {.data_pages = 1}) : std::nullopt;
  if (!ring) return false;
  static_cast<void>(Child::hold({"true"}));  // It is never released.
  return !ring->data().pending().empty();
}

}  // namespace hodo::kernel
