#pragma once

#include "base/ledger.hpp"
#include "kernel/child.hpp"

namespace hodo::kernel {

/// Has events of its own on what a count or a recording measures, and is served from the same loop.
class Attendant {
 public:
  virtual ~Attendant() = default;

  /// `launched` is the held command, or -1. A launched command's events start by themselves, unless paused. Its
  /// times are on `clock`, or else on the kernel's own.
  virtual void open(pid_t launched, std::optional<clockid_t> clock) = 0;
  /// In place of `child.release(attend)`.
  virtual void release(Child& child, const std::function<void()>& attend) = 0;
  virtual void set_enabled(bool on) = 0;
  /// Readable when it must be attended to.
  [[nodiscard]] virtual int fd() const = 0;
  virtual void attend() = 0;
  /// Takes what is left and closes its events. It may be opened again.
  virtual void finish(Ledger& ledger) = 0;
};

}  // namespace hodo::kernel
