#include "counting/self_reader.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>

#include "base/core/error.hpp"

namespace hodo::counting {

SetPages::SetPages(const Plan& plan, const Collector& collector) {
  const auto has_one_slot = [](const SlotList& slots) { return slots.size() == 1; };
  if (plan.groups.size() != 1 || !std::all_of(plan.event_slots.begin(), plan.event_slots.end(), has_one_slot)) return;
  std::vector<kernel::CounterPage> pages;
  for (std::size_t slot = 0; slot < plan.slots.size(); ++slot) {
    const kernel::EventFd* event = collector.descriptor(0, slot);
    if (event == nullptr || plan.slots[slot].source.resource != Resource::core) return;
    if (!plan.slots[slot].source.cpus.empty() && !kernel::can_read_mixed_cores) return;
    auto page = kernel::CounterPage::map(*event);
    if (!page || page->page().cap_user_rdpmc == 0) return;
    if (!pages.empty() && page->page().pmc_width != pages.front().page().pmc_width) return;
    pages.push_back(std::move(*page));
  }
  pages_ = std::move(pages);
}

SelfReader::SelfReader() {
  void* memory = ::mmap(nullptr, sizeof(Table), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw system_error("cannot make counters", errno);
  ::madvise(memory, sizeof(Table), MADV_WIPEONFORK);
  table_.reset(new (memory) Table{});
}

void SelfReader::Unmap::operator()(Table* table) const noexcept { ::munmap(table, sizeof(Table)); }

void SelfReader::arm(const void* owner, const Plan& plan, const SetPages& pages) {
  disarm();
  if (pages.of_slots().empty() || plan.event_slots.size() > max_events) return;
  table_->pages = {};
  table_->unused_bits = (64U - pages.of_slots().front().page().pmc_width) & 63U;
  table_->size = plan.event_slots.size();
  table_->leader = &pages.of_slots().front().page();
  for (std::size_t event = 0; event < table_->size; ++event) {
    table_->pages[event] = &pages.of_slots()[plan.event_slots[event].front()].page();
  }
  const bool needs_care = std::any_of(plan.slots.begin(), plan.slots.end(), [](const Slot& slot) {
    return slot.source.role == events::TopdownRole::metric || !slot.source.cpus.empty();
  });
  (needs_care ? table_->careful_owner : table_->plain_owner) = owner;
}

bool SelfReader::try_read_carefully(std::span<std::uint64_t> values, const Plan& plan, std::span<const Cell> base,
                                    std::optional<std::uint32_t> schedule_of_base) const noexcept {
  if (table_->careful_owner != this_thread()) return false;
  const bool has_topdown = std::any_of(plan.slots.begin(), plan.slots.end(), [](const Slot& slot) {
    return slot.source.role == events::TopdownRole::metric;
  });
  kernel::TopdownRegisters registers;
  if (has_topdown && (!kernel::read_topdown(*table_->leader, registers) || schedule() != schedule_of_base))
    return false;
  for (std::size_t event = 0; event < table_->size; ++event) {
    const std::size_t slot = plan.event_slots[event].front();
    const Source& source = plan.slots[slot].source;
    if (!has_topdown || source.role == events::TopdownRole::none) {
      if (!kernel::read_count(*table_->pages[event], values[event])) return false;
      continue;
    }
    const auto byte = static_cast<unsigned>(source.attr.config >> 8) & 7U;
    values[event] =
        base[slot].value + (source.role == events::TopdownRole::slots ? registers.slots : registers.slots_of(byte));
  }
  return kernel::time_off_counter_ns(*table_->leader) == 0;
}

}  // namespace hodo::counting
