#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "kernel/resume_guard.hpp"

namespace hodo::kernel {

/// Unlike a look at /proc, this needs no descriptor, and so stays right when they have run out.
[[nodiscard]] bool is_live_tracee(pid_t tid);

/// Follows threads with ptrace. It holds each new one at its first instruction, so that events can be opened on it, and
/// each overflowing one until it has its next period. All other signals, and job control, work as they would without
/// it.
///
/// Signals reach the threads only through `service`, so call that promptly. It takes the wait status of any other child
/// of this process too. Use it from one thread.
class Tracer {
 public:
  class Observer {
   public:
    virtual ~Observer() = default;
    /// The thread has run none of its code yet.
    virtual void started(pid_t tid) = 0;
    /// The thread is stopped until this returns. Only with `Options::stops_at_overflow`.
    virtual void overflowed(pid_t /*tid*/) {}
    /// By exec, a thread has taken the id of its process's first thread, which is gone. `ended(from)` follows.
    virtual void renamed(pid_t from, pid_t to) = 0;
    /// The thread's name can still be read.
    virtual void ended(pid_t tid) = 0;
  };

  struct Options {
    bool follow_children = true;
    bool stops_at_overflow = false;  ///< The threads' events send them SIGSTOP, which must never take effect.
    pid_t own_child = -1;            ///< Its exit status is left for its owner to collect.
  };

  Tracer(Observer& observer, Options options);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  /// Lets every thread go. Events that stop them must be closed by now.
  ~Tracer();

  /// Returns 0, or the `errno` that refused it. The observer is not told.
  [[nodiscard]] int seize(pid_t tid);
  [[nodiscard]] bool traces(pid_t tid) const { return threads_.contains(tid); }
  [[nodiscard]] bool traces_none() const { return threads_.empty(); }
  /// Deals with the threads that have stopped or ended. Call it after each SIGCHLD.
  void service();

 private:
  bool handle_next_exit();
  void handle_stop(pid_t tid, int status);
  void adopt(pid_t tid);
  void forget(pid_t tid);
  void resume(pid_t tid, int signal, bool is_group_stop);

  Observer& observer_;
  Options options_;
  bool detaching_ = false;
  std::optional<ResumeGuard> guard_;
  std::set<pid_t> threads_;
  std::vector<std::pair<pid_t, int>> stops_;  ///< Each is reported once, so they must outlast an observer that throws.
  std::size_t stops_handled_ = 0;
};

}  // namespace hodo::kernel
