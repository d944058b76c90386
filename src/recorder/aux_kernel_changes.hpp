#pragma once

#include <vector>

#include "base/ledger.hpp"
#include "kernel/ring.hpp"
#include "perfdata/write/preamble.hpp"

namespace hodo::recorder {

/// The records of the kernel's changes to its own code. Any task may make one, on any CPU, and it then holds for all.
/// So they need events of their own, on every CPU, whatever is being traced.
class KernelChanges {
 public:
  /// Starts at once, and makes its records those of `event`. If it may not, it says so in `ledger` and gives none.
  KernelChanges(perfdata::Preamble::Attr& event, Ledger& ledger);

  void drain(perfdata::ByteBuilder& out);

 private:
  struct Watch {
    kernel::EventFd event;
    kernel::MappedRing ring;
  };

  std::vector<Watch> watches_;
};

}  // namespace hodo::recorder
