#include "compat/machine/host.hpp"

#include <fmt/core.h>

#include "base/io/procfs.hpp"
#include "base/io/sysfs.hpp"
#include "base/text/text.hpp"
#include "events/cpu_models.hpp"
#include "events/machine.hpp"
#include "kernel/event_fd.hpp"
#include "kernel/tick_clock.hpp"

namespace hodo::compat {
namespace {

std::uint64_t tick_scale() {
  static const std::uint64_t scale = kernel::TickClock::measure_scale();
  return scale;
}

}  // namespace

const Host& host() {
  // Exit handlers may still use it.
  static const Host& known = *[] {
    const auto machine = events::Machine::host();
    const std::string name = cpu_model_name();
    return new Host{machine.cpu_id(), name.empty() ? machine.cpu_id().text() : name,
                    std::string{events::core_models(machine.cpu_id()).front().title}, machine.topology(),
                    events::list_parts(machine.description().sysfs_root, machine.topology())};
  }();
  return known;
}

std::uint64_t ticks() { return tick_scale() != 0 ? kernel::CpuRegisters::timestamp() : monotonic_ns(); }

double ticks_per_ns() { return tick_scale() != 0 ? 0x1p32 / static_cast<double>(tick_scale()) : 1; }

double cpu_hz(int cpu, const char* file) {
  const auto text = read_attribute(fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/{}", cpu, file));
  return parse_double(text.value_or("")).value_or(ticks_per_ns() * 1e6) * 1e3;
}

int general_counter_count() {
  static const int count = [] {
    // No fixed counter can take this event, and the kernel refuses a group that is too large.
    perf_event_attr attr = kernel::dummy_event_attr();
    attr.type = PERF_TYPE_HARDWARE;
    attr.config = PERF_COUNT_HW_BRANCH_MISSES;
    std::vector<kernel::EventFd> group;
    while (group.size() < kernel::EventFd::max_group_size) {
      auto opened = kernel::EventFd::try_open(attr, kernel::Target::self(), group.empty() ? nullptr : group.data());
      if (!opened.event) break;
      group.push_back(std::move(*opened.event));
      attr.disabled = 0;
    }
    return static_cast<int>(group.size());
  }();
  return count;
}

}  // namespace hodo::compat
