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
  // All are found before any is changed, as a CPU may let no load pass a store whose address it does not know yet.
  std::array<std::uint64_t*, max_columns> found;
#pragma GCC unroll 5
  for (std::size_t i = 0; i < count; ++i, ++buckets) {
    asm("" : "+r"(buckets));  // Otherwise the compiler adds each column's large offset twice.
    if (values[i] > results::largest_bucketed_value) __builtin_unreachable();
    found[i] = &(*buckets)[results::bucket_of(values[i])];
  }
#pragma GCC unroll 5
  for (std::size_t i = 0; i < count; ++i) publish_sum(*found[i], 1);
}

}  // namespace

template <Meter::Way way, std::size_t events>
[[gnu::always_inline]] inline bool Meter::try_read(std::uint64_t* values) const noexcept {
  if constexpr (way == Way::registers) return reader_.try_read_registers<events>(values);
  if constexpr (way == Way::any) return reader_.try_read(values);
  constexpr bool may_poll = way == Way::polled_software;
  return reader_.try_read_software<events, may_poll>(values);
}

template <Meter::Way way, std::size_t events>
std::uint32_t Meter::enter_quickly(Gate* self, std::uint32_t* site, const char* name) noexcept {
  auto& meter = *static_cast<Meter*>(self);
  const RegionId id{observe(*site)};
  if (!meter.is_known(id) || !meter.stack_.has_room()) [[unlikely]]
    return meter.enter_slowly(site, name);
  RegionEntry& entry = *meter.slots_[raw(id)].entry;
  OpenCall* const call = meter.stack_.top() + 1;
  if (!meter.try_read<way, events>(call->start.data())) [[unlikely]]
    return meter.enter_slowly(site, name);
  call->id = id;
  meter.stack_.set_top(call);
  publish_sum(entry.open, 1);
  return raw(id);
}

template <Meter::Way way, std::size_t events>
bool Meter::leave_quickly(Gate* self, std::uint32_t id, std::uint64_t items) noexcept {
  auto& meter = *static_cast<Meter*>(self);
  OpenCall& call = *meter.stack_.top();
  std::array<std::uint64_t, way == Way::any ? max_columns : events + 1> values;
  if (call.id != RegionId{id} || call.is_unusual || !meter.try_read<way, events>(values.data())) [[unlikely]]
    return meter.leave_slowly(RegionId{id}, items);
  const Slot& slot = meter.slots_[id];
  if (slot.entry->open != 1 || values[0] >= meter.next_change_ns_) [[unlikely]]
    return meter.leave_slowly(RegionId{id}, items);

  const std::size_t count = way == Way::any ? meter.reader_.columns() : events + 1;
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
    values[i] = way != Way::registers || i == 0 ? rise(call.start[i], values[i]) : values[i] - call.start[i];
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
  using enum Way;
  static constexpr std::array by_registers{markers<any, 0>, markers<registers, 1>, markers<registers, 2>,
                                           markers<registers, 3>, markers<registers, 4>};
  static constexpr std::array by_events{markers<software, 0>, markers<software, 1>, markers<software, 2>,
                                        markers<software, 3>, markers<software, 4>};
  static constexpr std::array polled{markers<any, 0>, markers<polled_software, 1>, markers<polled_software, 2>,
                                     markers<polled_software, 3>, markers<polled_software, 4>};
  const std::size_t events = reader_.columns() - 1;
  static_cast<Gate&>(*this) = events >= by_events.size() ? markers<any, 0>
                              : reader_.is_software()    ? (reader_.polls() ? polled : by_events)[events]
                                                         : by_registers[reader_.register_count()];
}

}  // namespace hodo::regions
