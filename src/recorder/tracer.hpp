#pragma once

#include <sys/types.h>

#include <set>
#include <utility>
#include <vector>

#include "recorder/resume_guard.hpp"

namespace hodo::recorder {

/// Unlike a look at /proc, this needs no descriptor, and so stays right when they have run out.
[[nodiscard]] bool is_live_tracee(pid_t tid);

/// Follows threads with ptrace: it holds each new one until it has its events, and each overflowing one until it has
/// its next period. All other signals, and job control, work as they would without it.
class Tracer {
 public:
  /// Each is called while the thread is stopped, except for the threads given to `seize`.
  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void started(pid_t tid) = 0;
    virtual void overflowed(pid_t tid) = 0;
    virtual void renamed(pid_t from, pid_t to) = 0;
    virtual void ended(pid_t tid) = 0;
  };

  /// The exit status of `own_child` is left for its owner to collect.
  Tracer(Observer& observer, bool follow_children, pid_t own_child)
      : observer_{observer}, follow_children_{follow_children}, own_child_{own_child} {}
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  /// Lets every thread go. Their events must be closed by now.
  ~Tracer();

  /// Returns 0, or the `errno` that refused it. The observer is not told.
  [[nodiscard]] int seize(pid_t tid);
  [[nodiscard]] bool traces(pid_t tid) const { return threads_.contains(tid); }
  /// Deals with the threads that have stopped or ended. Call it after each SIGCHLD.
  void service();

 private:
  bool handle_next_exit();
  void handle_stop(pid_t tid, int status);
  void adopt(pid_t tid);
  void forget(pid_t tid);
  void resume(pid_t tid, int signal, bool is_group_stop);

  Observer& observer_;
  bool follow_children_;
  pid_t own_child_;
  bool detaching_ = false;
  ResumeGuard guard_;
  std::set<pid_t> threads_;
  std::vector<std::pair<pid_t, int>> stops_;
};

}  // namespace hodo::recorder
