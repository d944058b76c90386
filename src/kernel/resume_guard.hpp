#pragma once

#include <sys/types.h>

#include <cstdint>

namespace hodo::kernel {

/// Keeps threads from staying stopped if this process is killed.
///
/// The kernel sends SIGSTOP at an overflow, and we, as the tracer, discard it. If we die first, the signal takes
/// effect. So a small process in a session of its own waits for our death, by which time our events have been closed,
/// and then sends SIGCONT to every thread that was being traced.
class ResumeGuard {
 public:
  ResumeGuard();
  ResumeGuard(const ResumeGuard&) = delete;
  ResumeGuard& operator=(const ResumeGuard&) = delete;
  /// Resumes the threads that are still listed.
  ~ResumeGuard();

  void add(pid_t tid) noexcept;
  void remove(pid_t tid) noexcept;

 private:
  std::uint64_t* listed_;  ///< A bit for each thread id, shared with the guard.
  pid_t guard_ = -1;
};

}  // namespace hodo::kernel
