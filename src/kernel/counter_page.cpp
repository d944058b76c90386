#include "kernel/counter_page.hpp"

#include <unistd.h>

#include <cerrno>

#include "kernel/system.hpp"

namespace hodo::kernel {

bool has_efficiency_cores() noexcept {
  enum class Answer : std::uint8_t { unknown, no, yes };
  static constinit std::atomic<Answer> answer = Answer::unknown;
  if (answer.load(std::memory_order_relaxed) == Answer::unknown) {
    const int programs_errno = errno;
    const bool found = ::access("/sys/bus/event_source/devices/cpu_atom", F_OK) == 0;
    answer.store(found ? Answer::yes : Answer::no, std::memory_order_relaxed);
    errno = programs_errno;
  }
  return answer.load(std::memory_order_relaxed) == Answer::yes;
}

std::optional<CounterPage> CounterPage::map(const EventFd& event, std::size_t data_pages) noexcept {
  auto mapping = Mapping::map(event.fd(), 0, (1 + data_pages) * page_size(), Access::read_only);
  if (!mapping) return std::nullopt;
  return CounterPage{std::move(*mapping)};
}

}  // namespace hodo::kernel
