// The markers' common cases: a known region, properly nested, on a thread that has not been switched out. Every
// instruction here counts; anything else goes to meter.cpp.
#include "regions/arena/tally_update.hpp"
#include "regions/markers/meter.hpp"

namespace hodo::regions {
namespace {

/// One test for all the values spares each its own clamping.
[[gnu::always_inline]] inline void note_in_each(results::Buckets* buckets, const std::uint64_t* values,
                                                std::size_t count) {
  std::uint64_t all_bits = 0;
#pragma GCC unroll 5
  for (std::size_t i = 0; i < count; ++i) all_bits |= values[i];
  if (all_bits > results::largest_bucketed_value) [[unlikely]] {
#pragma GCC unroll 5
    for (std::size_t i = 0; i < count; ++i) note_in_buckets(buckets[i], values[i]);
    return;
  }
#pragma GCC unroll 5
  for (std::size_t i = 0; i < count; ++i, ++buckets) {
    asm("" : "+r"(buckets));  // Otherwise the compiler adds each column's large offset twice.
    if (values[i] > results::largest_bucketed_value) __builtin_unreachable();
    note_in_buckets(*buckets, values[i]);
  }
}

}  // namespace

template <std::size_t registers>
[[gnu::always_inline]] inline bool Meter::try_read(std::uint64_t* values) const noexcept {
  if constexpr (registers == 0) {
    return reader_.try_read(values);
  } else {
    return reader_.try_read_registers<registers>(values);
  }
}

template <std::size_t registers>
std::uint32_t Meter::enter_quickly(Gate* self, std::uint32_t* site, const char* name) noexcept {
  auto& meter = *static_cast<Meter*>(self);
  const RegionId id{observe(*site)};
  if (!meter.is_known(id) || !meter.stack_.has_room()) [[unlikely]]
    return meter.enter_slowly(site, name);
  RegionEntry& entry = *meter.slots_[raw(id)].entry;
  OpenCall* const call = meter.stack_.top() + 1;
  if (!meter.try_read<registers>(call->start.data())) [[unlikely]]
    return meter.enter_slowly(site, name);
  call->id = id;
  meter.stack_.set_top(call);
  publish_sum(entry.open, 1);
  return raw(id);
}

template <std::size_t registers>
bool Meter::leave_quickly(Gate* self, std::uint32_t id, std::uint64_t items) noexcept {
  auto& meter = *static_cast<Meter*>(self);
  OpenCall& call = *meter.stack_.top();
  std::array<std::uint64_t, registers == 0 ? max_columns : registers + 1> values;
  if (call.id != RegionId{id} || call.is_unusual || !meter.try_read<registers>(values.data())) [[unlikely]]
    return meter.leave_slowly(RegionId{id}, items);
  const Slot& slot = meter.slots_[id];
  if (slot.entry->open != 1 || values[0] >= meter.next_change_ns_) [[unlikely]]
    return meter.leave_slowly(RegionId{id}, items);

  const std::size_t count = registers == 0 ? meter.reader_.columns() : registers + 1;
  const auto [tally, buckets] = items == 0 ? slot.idle : slot.busy;
  Column* const columns = tally->columns();
  OpenCall& parent = *(&call - 1);
  meter.stack_.set_top(&parent);
  parent.has_children = true;
  publish(slot.entry->open, 0);

  const std::uint64_t calls = begin_call(*tally, items);
#pragma GCC unroll 5
  for (std::size_t i = 0; i < count; ++i) {
    // Only clocks can step back.
    values[i] = registers == 0 || i == 0 ? rise(call.start[i], values[i]) : values[i] - call.start[i];
    parent.children[i] += values[i];
    publish_sum(columns[i].total, values[i]);
    note_max(columns[i], values[i]);
  }
  if (call.has_children) {
    call.has_children = false;
#pragma GCC unroll 5
    for (std::size_t i = 0; i < count; ++i) {
      publish_sum(columns[i].nested, std::min(std::exchange(call.children[i], 0), values[i]));
    }
  }
  if (buckets != nullptr) [[likely]]
    note_in_each(buckets, values.data(), count);
  end_call(*tally, calls);
  return true;
}

void Meter::choose_markers() noexcept {
  static constexpr std::array<Gate, 5> markers{{{enter_quickly<0>, leave_quickly<0>},
                                                {enter_quickly<1>, leave_quickly<1>},
                                                {enter_quickly<2>, leave_quickly<2>},
                                                {enter_quickly<3>, leave_quickly<3>},
                                                {enter_quickly<4>, leave_quickly<4>}}};
  const std::size_t registers = reader_.register_count();
  static_cast<Gate&>(*this) = markers[registers < markers.size() ? registers : 0];
}

}  // namespace hodo::regions
