#include "kernel/exit_counts.hpp"

#include "kernel/child.hpp"
#include "kernel/ring.hpp"
#include "kernel/system.hpp"

namespace hodo::kernel {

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
