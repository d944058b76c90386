#include "kernel/counter_page.hpp"

#include "kernel/system.hpp"

namespace hodo::kernel {

std::optional<CounterPage> CounterPage::map(const EventFd& event, std::size_t data_pages) noexcept {
  auto mapping = Mapping::map(event.fd(), 0, (1 + data_pages) * page_size(), Access::read_only);
  if (!mapping) return std::nullopt;
  return CounterPage{std::move(*mapping)};
}

}  // namespace hodo::kernel
