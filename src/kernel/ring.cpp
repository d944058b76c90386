#include "kernel/ring.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "base/core/error.hpp"
#include "kernel/system.hpp"

namespace hodo::kernel {

void RingBytes::copy_to(std::span<std::byte> out, std::size_t offset) const noexcept {
  const auto early = first.subspan(std::min(offset, first.size()));
  const std::size_t early_size = std::min(early.size(), out.size());
  std::copy_n(early.begin(), early_size, out.begin());
  const auto rest = out.subspan(early_size);
  if (!rest.empty()) std::copy_n(second.subspan(offset + early_size - first.size()).begin(), rest.size(), rest.begin());
}

RingBytes ring_bytes(std::span<const std::byte> area, std::uint64_t begin, std::uint64_t end) noexcept {
  const std::size_t size = std::min<std::uint64_t>(end - begin, area.size());
  const std::size_t start = size == 0 ? 0 : (end - size) & (area.size() - 1);
  const std::size_t until_wrap = std::min(size, area.size() - start);
  return {area.subspan(start, until_wrap), area.first(size - until_wrap), end - size, end};
}

MappedRing::MappedRing(Mapping data_mapping, std::optional<Mapping> aux_mapping)
    : data_mapping_{std::move(data_mapping)},
      aux_mapping_{std::move(aux_mapping)},
      data_{control(), data_mapping_.bytes().subspan(page_size())} {}

std::optional<MappedRing> MappedRing::try_map(const EventFd& event, RingSize size) noexcept {
  const std::size_t data_end = (1 + size.data_pages) * page_size();
  auto data = Mapping::map(event.fd(), 0, data_end, Access::read_write);
  if (!data) return std::nullopt;
  if (size.aux_pages == 0) return MappedRing{std::move(*data), std::nullopt};

  auto& control = *static_cast<perf_event_mmap_page*>(data->address());
  control.aux_offset = data_end;
  control.aux_size = size.aux_pages * page_size();
  auto aux = Mapping::map(event.fd(), data_end, control.aux_size,
                          size.aux_overwrites ? Access::read_only : Access::read_write);
  if (!aux) return std::nullopt;
  return MappedRing{std::move(*data), std::move(aux)};
}

MappedRing MappedRing::map(const EventFd& event, RingSize size) {
  if (auto ring = try_map(event, size)) return std::move(*ring);
  const int code = errno;
  const auto failure =
      fmt::format("cannot map a ring buffer of {} KiB", (size.data_pages + size.aux_pages) * page_size() / 1024);
  if (code != EPERM) throw system_error(failure, code, "ask for a smaller power of two");
  const LockAllowance allowance = lock_allowance();
  throw Error{
      failure,
      fmt::format("locked memory is limited to {} KiB by kernel.perf_event_mlock_kb, plus {} KiB by 'ulimit -l'",
                  allowance.per_user_bytes / 1024, allowance.per_process_bytes / 1024),
      "ask for smaller buffers, or raise either limit"};
}

MappedRing MappedRing::map_largest(const EventFd& event, std::size_t data_pages, std::size_t fewest_pages) {
  for (; data_pages > fewest_pages; data_pages /= 2) {
    if (auto ring = try_map(event, {.data_pages = data_pages})) return std::move(*ring);
  }
  return map(event, {.data_pages = fewest_pages});
}

std::optional<AuxRing> MappedRing::aux() const noexcept {
  if (!aux_mapping_) return std::nullopt;
  return AuxRing{control(), aux_mapping_->bytes()};
}

}  // namespace hodo::kernel
