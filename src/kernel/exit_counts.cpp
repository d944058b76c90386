#include "kernel/exit_counts.hpp"

#include <sched.h>
#include <sys/wait.h>

#include <array>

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
  // A child that shares our memory costs a tenth of a fork.
  alignas(16) std::array<std::byte, 16 << 10> stack;
  const int child =
      ::clone([](void*) { return 0; }, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | CLONE_FILES, nullptr);
  if (child < 0 || ::waitpid(child, nullptr, static_cast<int>(__WCLONE)) != child) return false;
  return !ring->data().pending().empty();
}

}  // namespace hodo::kernel
