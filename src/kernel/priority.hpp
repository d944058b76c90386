#pragma once

#include <sched.h>
#include <sys/resource.h>

namespace hodo::kernel {

/// For a thread that empties rings, which would overflow if it had only an equal share among hundreds of busy ones. If
/// permitted, the caller has the greatest share while this lives. Nothing that it starts inherits that, and a priority
/// that the user chose is left alone.
class RaisedPriority {
 public:
  RaisedPriority() {
    constexpr int greatest = -20;
    is_raised_ = ::sched_getscheduler(0) == SCHED_OTHER && ::getpriority(PRIO_PROCESS, 0) == 0 &&
                 ::setpriority(PRIO_PROCESS, 0, greatest) == 0;
    if (is_raised_) set_policy(SCHED_OTHER | SCHED_RESET_ON_FORK);
  }
  RaisedPriority(const RaisedPriority&) = delete;
  RaisedPriority& operator=(const RaisedPriority&) = delete;
  ~RaisedPriority() {
    if (!is_raised_) return;
    set_policy(SCHED_OTHER);
    ::setpriority(PRIO_PROCESS, 0, 0);
  }

 private:
  static void set_policy(int policy) {
    const sched_param none{};
    ::sched_setscheduler(0, policy, &none);
  }

  bool is_raised_ = false;
};

}  // namespace hodo::kernel
