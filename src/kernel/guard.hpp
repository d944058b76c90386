#pragma once

#include <sys/types.h>

#include <functional>

namespace hodo::kernel {

/// Tidies up if this process is killed: a small process in a session of its own waits for our death, by which time our
/// events have been closed.
class Guard {
 public:
  /// `tidy` may make only system calls. Of our descriptors it has `kept` alone, as its standard output.
  Guard(const char* name, const std::function<void()>& tidy, int kept = -1);
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  /// Ends the process without calling `tidy`.
  ~Guard();

 private:
  pid_t pid_;
};

}  // namespace hodo::kernel
