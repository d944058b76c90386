#include "regions/markers/meter.hpp"

#include <algorithm>

#include "base/core/error.hpp"
#include "regions/arena/tally_update.hpp"
#include "regions/markers/names.hpp"

namespace hodo::regions {
namespace {

ThreadEntry& new_thread_entry(const Arena& arena, std::uint32_t number) {
  ThreadEntry* thread = arena.add_thread(number);
  if (thread == nullptr) throw Error{"cannot measure a thread", "the memory for regions is used up"};
  return *thread;
}

void note_call(const Slot::Bank& bank, const Values& cost, std::size_t columns) {
  for (std::size_t column = 0; column < columns; ++column) {
    note_max(bank.tally->columns()[column], cost[column]);
    if (bank.buckets != nullptr) note_in_buckets(bank.buckets[column], cost[column]);
  }
}

}  // namespace

Meter::Meter(std::shared_ptr<const Arena> arena, std::uint32_t thread_number)
    : Gate{},
      slot_count_{raw(RegionId::first_named)},
      slots_(slot_count_),
      arena_{std::move(arena)},
      thread_{new_thread_entry(*arena_, thread_number)},
      reader_{arena_->plan(), thread_} {
  const auto use_scratch = [&](RegionId id, Scratch& scratch) {
    slots_[raw(id)] = {.entry = &scratch.entry, .busy = {&scratch.tally}, .idle = {&scratch.tally}};
  };
  use_scratch(RegionId::pause, pause_scratch_);
  use_scratch(RegionId::calibration, calibration_scratch_);
}

void Meter::start(bool joins_late) {
  joins_late_ = joins_late;
  stack_.clear();
  for (Slot& slot : slots_) {
    if (slot.entry != nullptr) publish(slot.entry->open, 0);
    slot.end_excused = false;
  }
  const std::uint64_t end = arena_->end_ns();
  end_ns_ = end == Arena::never ? end : reader_.clock().now() + rise(monotonic_ns(), end);
  open_turn(turn_);
  measure_empty_region();
}

/// Also takes the page faults of the markers' own code, which would otherwise land in the first region.
void Meter::measure_empty_region() {
  constexpr std::uint64_t pairs = 16;
  std::vector<results::Buckets> buckets(reader_.columns());
  Slot::Bank& bank = slots_[raw(RegionId::calibration)].busy;
  bank.buckets = buckets.data();
  const std::uint64_t next_change_ns = std::exchange(next_change_ns_, Arena::never);
  std::uint32_t site = raw(RegionId::calibration);
  const auto begin = [&] { enter(this, &site, nullptr); };
  const auto end = [&] { leave(this, site, 1); };

  if (!stack_.has_room()) (void)stack_.make_room(slots_);
  begin();
  unbilled(begin);
  end();
  end();
  std::uint64_t least_pair_ns = UINT64_MAX;
  std::uint64_t least_inside_ns = UINT64_MAX;
  for (int round = 0; round < 4; ++round) {
    std::uint64_t& inside_ns = calibration_scratch_.columns[0].total;
    inside_ns = 0;
    const std::uint64_t start_ns = reader_.clock().now();
    for (std::uint64_t pair = 0; pair < pairs; ++pair) {
      begin();
      end();
    }
    least_pair_ns = std::min(least_pair_ns, reader_.clock().now() - start_ns);
    least_inside_ns = std::min(least_inside_ns, inside_ns);
  }
  publish(thread_.empty_pair_ps, least_pair_ns * 1000 / pairs);
  publish(thread_.empty_inside_ps, least_inside_ns * 1000 / pairs);
  bank.buckets = nullptr;
  next_change_ns_ = next_change_ns;
}

void Meter::read(Values& values) noexcept {
  const Gaps gaps = reader_.read(values);
  if (gaps.off_cpu_ns == 0 && gaps.missed_ns == 0) return;
  stack_.top()->gaps += gaps;
  stack_.top()->is_unusual = true;
}

void Meter::exclude(std::span<OpenCall> open_calls, const Values& from, const Values& to) const noexcept {
  for (OpenCall& call : open_calls) {
    for (std::size_t column = 0; column < reader_.columns(); ++column)
      call.start[column] += rise(from[column], to[column]);
  }
}

std::uint32_t Meter::enter_slowly(std::uint32_t* site, const char* name) noexcept {
  RegionId id{observe(*site)};
  if (!is_known(id) || !stack_.has_room()) {
    const InsideLibrary inside;
    if (inside.is_reentry()) return 0;
    bool ready = false;
    unbilled([&] {
      id = Names::of_process().of_site(site, name);
      ready = find_or_add_slot(id) != nullptr && (stack_.has_room() || stack_.make_room(slots_));
    });
    if (!ready) {
      count_lost_call();
      return 0;
    }
  }
  OpenCall* const call = stack_.top() + 1;
  read(call->start);
  call->id = id;
  stack_.set_top(call);
  publish_sum(slots_[raw(id)].entry->open, 1);
  return raw(id);
}

bool Meter::leave_slowly(RegionId id, std::uint64_t items) noexcept {
  if (!is_known(id) || slots_[raw(id)].entry->open == 0) return false;
  Values now;
  read(now);
  OpenCall* const call = stack_.find(id, stack_.top());
  if (call == nullptr) return false;
  if (now[0] >= end_ns_ && id >= RegionId::first_named) {
    request_attention();
    return true;
  }
  close(*call, now, items);
  if (now[0] >= next_change_ns_) change_turn((turn_ + 1) % arena_->geometry().turns());
  return true;
}

void Meter::close(OpenCall& call, const Values& now, std::uint64_t items) noexcept {
  const Slot& slot = slots_[raw(call.id)];
  const Slot::Bank& bank = items == 0 ? slot.idle : slot.busy;
  const std::uint64_t calls = begin_call(*bank.tally, items);
  if (call.folded != 0) {
    --call.folded;
    publish_sum(slot.entry->untimed_calls, 1);
  } else {
    // Regions may overlap. What ended inside those that outlive this one also ended inside this one.
    const Values* end = &now;
    for (const OpenCall* above = &call + 1; above <= stack_.top() && end == &now; ++above) {
      if (above->id == RegionId::pause) {
        end = &above->start;
      } else {
        add_to(call.children, above->children);
      }
    }
    Values cost = settle(call, *end, *bank.tally);
    cost[0] += std::exchange(call.earlier_ns, 0);
    // Of a call that spans turns, only the time is known whole.
    const bool spans_turns = std::exchange(call.spans_turns, false);
    if (spans_turns) publish_sum(bank.tally->shared_calls, 1);
    note_call(bank, cost, spans_turns ? 1 : reader_.columns());
    call.is_unusual = false;
    stack_.remove(&call);
  }
  publish(slot.entry->open, slot.entry->open - 1);
  end_call(*bank.tally, calls);
}

/// Charges a call's cost up to `end`, and returns it.
Values Meter::settle(OpenCall& call, const Values& end, Tally& tally) noexcept {
  const std::size_t columns = reader_.columns();
  Values cost;
  for (std::size_t column = 0; column < columns; ++column) {
    cost[column] = rise(call.start[column], end[column]);
    const std::uint64_t repeated = std::exchange(call.repeated[column], 0);
    const std::uint64_t own = rise(repeated, cost[column]);
    publish_sum(tally.columns()[column].total, own);
    publish_sum(tally.columns()[column].nested, std::min(own, rise(repeated, std::exchange(call.children[column], 0))));
  }
  call.has_children = false;
  const Gaps gaps = std::exchange(call.gaps, {});
  if (call.id == RegionId::pause) {
    exclude({stack_.open().data(), &call}, call.start, end);
    return cost;
  }

  OpenCall& parent = *(&call - 1);
  add_to(parent.children, cost, columns);
  parent.has_children = true;
  parent.gaps += gaps;
  parent.is_unusual = parent.is_unusual || gaps.off_cpu_ns != 0 || gaps.missed_ns != 0;
  const bool may_recurse = slots_[raw(call.id)].entry->open > 1;
  if (OpenCall* outer = may_recurse ? stack_.find(call.id, &parent, RegionId::pause) : nullptr) {
    add_to(outer->repeated, cost, columns);
    outer->is_unusual = true;
  } else {
    publish_sum(tally.off_cpu_ns, gaps.off_cpu_ns);
    publish_sum(tally.missed_ns, gaps.missed_ns);
  }
  return cost;
}

void Meter::follow_switches(std::size_t count) noexcept {
  is_switched_by_hand_ = true;
  next_change_ns_ = end_ns_;
  change_turn(count % arena_->geometry().turns());
}

void Meter::change_turn(std::size_t turn) noexcept {
  if (turn == turn_) return;
  const InsideLibrary inside;
  Values now;
  read(now);
  const auto open_calls = stack_.open();
  for (auto call = open_calls.rbegin(); call != open_calls.rend(); ++call) {
    Tally& tally = *slots_[raw(call->id)].busy.tally;
    call->earlier_ns += settle(*call, now, tally)[0];
    call->spans_turns = call->is_unusual = true;
    publish_sum(tally.shared_calls, 1);
  }
  open_turn(turn);
  (void)reader_.read(now);
  for (OpenCall& call : open_calls) call.start = now;
}

void Meter::open_turn(std::size_t turn) noexcept {
  const Geometry& geometry = arena_->geometry();
  turn_ = turn;
  reader_.open(turn, geometry.columns(turn));
  for (Slot& slot : std::span{slots_}.subspan(raw(RegionId::first_named))) {
    if (slot.entry != nullptr) point_at_turn(slot);
  }
  choose_markers();
  const std::uint64_t turn_end_ns = reader_.clock().now() + arena_->plan().turn_ns;
  next_change_ns_ = changes_turn_by_itself() ? std::min(end_ns_, turn_end_ns) : end_ns_;
}

Tally* Meter::tally_of(const Slot& slot, std::size_t bank, std::size_t turn) const noexcept {
  const std::size_t offset = arena_->geometry().tally_offset(slot.name_size, bank, turn);
  return reinterpret_cast<Tally*>(reinterpret_cast<std::byte*>(slot.entry) + offset);
}

SocketTotal* Meter::socket_totals(RegionId id) const noexcept {
  if (id < RegionId::first_named || !is_known(id)) return nullptr;
  return reinterpret_cast<SocketTotal*>(tally_of(slots_[raw(id)], arena_->geometry().banks(), 0));
}

void Meter::point_at_turn(Slot& slot) const noexcept {
  const Geometry& geometry = arena_->geometry();
  slot.busy = {tally_of(slot, 0, turn_), slot.all_buckets ? slot.all_buckets + geometry.first_column(turn_) : nullptr};
  slot.idle = geometry.banks() == 1 ? slot.busy : Slot::Bank{tally_of(slot, 1, turn_), nullptr};
}

Slot* Meter::find_or_add_slot(RegionId id) noexcept {
  if (is_known(id)) return &slots_[raw(id)];
  if (id == RegionId::none) return nullptr;
  try {
    if (raw(id) >= slot_count_) {
      // Not resize(): markers in the program's allocator must never see the old memory once it is freed.
      std::vector<Slot> larger(std::max<std::size_t>(raw(id) + 1, 2 * slot_count_));
      std::copy(slots_.begin(), slots_.end(), larger.begin());
      slots_.swap(larger);
    }
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
  slot_count_ = slots_.size();
  const std::string_view name = Names::of_process().text(id);
  const auto [entry, buckets] = arena_->add_region(thread_, name);
  if (entry == nullptr) return nullptr;
  Slot& slot = slots_[raw(id)];
  slot = {.entry = entry, .all_buckets = buckets, .name_size = static_cast<std::uint32_t>(name.size())};
  point_at_turn(slot);
  note_thread_name();
  return &slot;
}

void Meter::pause() noexcept {
  std::uint32_t site = raw(RegionId::pause);
  if (enter(this, &site, nullptr) != 0) stack_.top()->is_unusual = true;
}

void Meter::prepare(RegionId id) noexcept {
  if (is_known(id)) return;
  const InsideLibrary inside;
  if (!inside.is_reentry()) unbilled([&] { (void)find_or_add_slot(id); });
}

bool Meter::count_unmatched_end(RegionId id) noexcept {
  prepare(id);
  if (!is_known(id)) return false;
  Slot& slot = slots_[raw(id)];
  if (joins_late_ && !std::exchange(slot.end_excused, true)) return false;
  publish_sum(slot.entry->unmatched_ends, 1);
  return true;
}

void Meter::reset(RegionId id) noexcept {
  if (!is_known(id)) return;
  const Slot& slot = slots_[raw(id)];
  const auto zero = [](void* begin, const void* end) {
    for (auto* word = static_cast<std::uint64_t*>(begin); word != end; ++word) publish(*word, 0);
  };
  const Geometry& geometry = arena_->geometry();
  unbilled([&] {
    zero(tally_of(slot, 0, 0), reinterpret_cast<std::byte*>(slot.entry) + geometry.entry_size(slot.name_size));
    if (slot.all_buckets) zero(slot.all_buckets, slot.all_buckets + geometry.first_column(geometry.turns()));
  });
}

bool Meter::checkpoint(RegionId id, RegionId label) noexcept {
  const OpenCall* const call = stack_.find(id, stack_.top());
  if (call == nullptr) return false;
  prepare(label);
  if (!is_known(label)) return false;
  Values cost;
  read(cost);
  const Slot::Bank& bank = slots_[raw(label)].busy;
  const std::uint64_t calls = begin_call(*bank.tally, HODO_NO_ITEMS);
  for (std::size_t column = 0; column < reader_.columns(); ++column) {
    cost[column] = rise(call->start[column], cost[column]);
    // All of it is the region's, so none is the label's own.
    publish_sum(bank.tally->columns()[column].total, cost[column]);
    publish_sum(bank.tally->columns()[column].nested, cost[column]);
  }
  note_call(bank, cost, reader_.columns());
  end_call(*bank.tally, calls);
  return true;
}

Meter::Totals Meter::totals(RegionId id) const noexcept {
  Totals totals{.columns = reader_.columns()};
  if (!is_known(id)) return totals;
  const Tally& tally = *slots_[raw(id)].busy.tally;
  totals.calls = tally.calls;
  for (std::size_t column = 0; column < totals.columns; ++column) totals.values[column] = tally.columns()[column].total;
  return totals;
}

}  // namespace hodo::regions
