#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>

#include "kernel/guard.hpp"

namespace hodo::kernel {

/// Keeps threads from staying stopped if this process is killed.
///
/// The kernel sends SIGSTOP at an overflow, and we, as the tracer, discard it. If we die first, the signal takes
/// effect. So a Guard then sends SIGCONT to every thread that was being traced.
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
  std::unique_ptr<std::uint64_t, void (*)(std::uint64_t*)>
      listed_;  ///< A bit for each thread id, shared with the guard.
  Guard guard_;
};

}  // namespace hodo::kernel
