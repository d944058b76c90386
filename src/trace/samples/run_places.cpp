#include "trace/samples/run_places.hpp"

#include <utility>

namespace hodo::trace {

void RunPlaces::make_room() {
  constexpr unsigned max_slot_bits = 17;
  // With a quarter full, the smallest table still has room for a whole block.
  static_assert(SampleBlock::full_size + SampleBlock::spare_room < 3 << 10);
  if (4 * count_ < slots_.size()) return;
  if (slot_bits_ == max_slot_bits) {
    slots_.assign(slots_.size(), {});
    count_ = 0;
    return;
  }
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(std::size_t{1} << ++slot_bits_))) {
    if (slot.key.code != nullptr) slots_[slot_of(slot.key)] = slot;
  }
}

}  // namespace hodo::trace
