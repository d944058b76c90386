#include "probes/uprobe_event.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>
#include <thread>

#include "base/io/files.hpp"
#include "base/text/text.hpp"

namespace hodo::probes {
namespace {

std::uint64_t seconds_since_boot() {
  return (clock_ns(CLOCK_BOOTTIME) - clock_offset_ns(CLOCK_BOOTTIME)) / 1'000'000'000;
}

/// The copies of an event that threads inherited take a moment to go.
void remove_event(int definitions, const std::string& removal) {
  constexpr int attempts = 250;
  for (int attempt = 0; attempt < attempts && write_fully(definitions, to_bytes(removal)) == EBUSY; ++attempt)
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
}

}  // namespace

UniqueFd UprobeEvent::open_definitions(const std::string& tracefs) {
  // Without O_APPEND and with O_TRUNC, it would delete everybody's probes.
  return UniqueFd{tracefs.empty() ? -1 : ::open((tracefs + "/uprobe_events").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)};
}

UprobeEvent::UprobeEvent(UniqueFd definitions, const std::string& tracefs)
    : definitions_{std::move(definitions)},
      name_{fmt::format("hodo/p_{}_{:x}", seconds_since_boot(), monotonic_ns())},
      removal_{fmt::format("-:{}\n", name_)},
      guard_{"probe-guard", [this] { remove_event(STDOUT_FILENO, removal_); }, definitions_.get()} {
  // These were left when a guard was killed too. The kernel refuses to remove one that is in use.
  constexpr std::uint64_t seconds_until_in_use = 60;
  for (const std::string& event : list_folder(tracefs + "/events/hodo")) {
    const auto parts = split(event, "_");
    const auto made = parts.size() == 3 && parts[0] == "p" ? parse_unsigned(parts[1]) : std::nullopt;
    if (made && *made + seconds_until_in_use < seconds_since_boot())
      static_cast<void>(write_fully(definitions_.get(), to_bytes(fmt::format("-:hodo/{}\n", event))));
  }
}

UprobeEvent::~UprobeEvent() { remove_event(definitions_.get(), removal_); }

void UprobeEvent::add(const Site& site, std::size_t place) const {
  const auto line =
      fmt::format("p:{} /proc/self/fd/{}:{:#x}{} place=\\{}:u32\n", name_, site.image->file.get(), raw(site.offset),
                  raw(site.semaphore) != 0 ? fmt::format("({:#x})", raw(site.semaphore)) : "", place);
  if (const int code = write_fully(definitions_.get(), to_bytes(line)))
    throw system_error(fmt::format("cannot set a probe in '{}'", site.image->path), code,
                       "it needs Linux 5.4 or later, and no other tool's probe at that place with another semaphore");
}

}  // namespace hodo::probes
