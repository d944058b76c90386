#include "trace/samples/run_places.hpp"

#include <algorithm>
#include <utility>

#include "trace/flow/trace_workers.hpp"

namespace hodo::trace {

RunPlaces::RunPlaces(unsigned workers)
    : most_slots_{(16 << 20) / sizeof(Slot) / std::clamp(workers, 2U, TraceWorkers::most_workers)} {}

void RunPlaces::make_room() {
  // With a quarter full, the smallest table still has room for a whole block.
  static_assert(SampleBlock::full_size + SampleBlock::spare_room < 3 << 10);
  if (4 * count_ < slots_.size()) return;
  if (2 * slots_.size() > most_slots_) {
    slots_.assign(slots_.size(), {});
    count_ = 0;
    return;
  }
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(std::size_t{1} << ++slot_bits_))) {
    if (slot.key.code != nullptr) slots_[slot_of(slot.key)] = slot;
  }
}

}  // namespace hodo::trace
