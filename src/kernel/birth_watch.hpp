// Holds each new thread and process of a child at its first instruction, by ptrace, so that events can be opened on it.
#pragma once

#include <sys/types.h>

#include <functional>
#include <unordered_set>

#include "kernel/signals.hpp"

namespace hodo::kernel {

/// The child's signals pass through take_news(), so call it promptly. It takes the wait status of any other child of
/// this process too. Use it from one thread.
class BirthWatch {
 public:
  using Handler = std::function<void(pid_t)>;

  /// `root` is a held Child, whose exit status is left for its owner.
  explicit BirthWatch(pid_t root);
  BirthWatch(const BirthWatch&) = delete;
  BirthWatch& operator=(const BirthWatch&) = delete;
  /// Lets go of the threads that still live.
  ~BirthWatch();

  /// Readable when there may be news.
  [[nodiscard]] int fd() const noexcept { return news_.fd(); }
  /// `born` is called before a thread has run, and `ended` while its name can still be read.
  void take_news(const Handler& born, const Handler& ended);

 private:
  void note_offspring(pid_t tid, int status);

  SignalWatch news_{SIGCHLD};
  pid_t root_;
  std::unordered_set<pid_t> running_;
  std::unordered_set<pid_t> expected_;  ///< Announced by their parents, but not yet seen.
};

/// Whether the kernel reports an inheriting thread's counts when it ends (`inherit_stat`). Linux 6.1 does not.
[[nodiscard]] bool reports_counts_at_exit();

}  // namespace hodo::kernel
