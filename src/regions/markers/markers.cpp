// The functions that markers call.
#include <hodo/regions.h>

#include <algorithm>
#include <climits>

#include "base/core/c_interface.hpp"
#include "regions/arena/description.hpp"
#include "regions/markers/compat_hooks.h"
#include "regions/markers/meter.hpp"
#include "regions/markers/names.hpp"
#include "regions/markers/socket_gate.hpp"
#include "regions/markers/thread_state.hpp"
#include "regions/trail/trail_writer.hpp"

namespace hodo::regions {
namespace {

std::string_view text_of(const char* name) { return name != nullptr ? name : "(null)"; }

int end_region(Gate& gate, RegionId id, std::uint64_t items) {
  if (id == RegionId::none || gate.leave(&gate, raw(id), items)) return 0;
  Meter* meter = active_meter();
  return meter != nullptr && meter->count_unmatched_end(id) ? -1 : 0;
}

}  // namespace
}  // namespace hodo::regions

namespace regions = hodo::regions;

__attribute__((nothrow)) uint32_t hodo_detail_enter(void* gate, uint32_t* site, const char* name) {
  auto* markers = static_cast<regions::Gate*>(gate);
  return markers->enter(markers, site, name);
}

__attribute__((nothrow)) void hodo_detail_leave(uint32_t id, uint64_t items) {
  if (auto* gate = static_cast<regions::Gate*>(HODO_DETAIL_GATE())) gate->leave(gate, id, items);
}

__attribute__((nothrow)) uint32_t hodo_detail_enter_text(const char* name, size_t size) {
  regions::Gate* gate = regions::settled_gate();
  if (gate == nullptr) return 0;
  std::uint32_t site =
      hodo::raw(regions::id_of_text(size == SIZE_MAX ? regions::text_of(name) : std::string_view{name, size}));
  return gate->enter(gate, &site, nullptr);
}

__attribute__((nothrow)) void hodo_detail_end(uint32_t* site, const char* name, uint64_t items) {
  regions::Gate* gate = regions::settled_gate();
  if (gate == nullptr) return;
  regions::RegionId id{regions::observe(*site)};
  if (id == regions::RegionId::none) {
    id = regions::id_of_text(name);
    const auto remember = [&] { regions::publish(*site, hodo::raw(id)); };
    if (regions::Meter* meter = regions::active_meter()) {
      meter->unbilled(remember);
    } else {
      remember();
    }
    gate = regions::settled_gate();
  }
  if (gate != nullptr) regions::end_region(*gate, id, items);
}

void hodo_region_begin(const char* name) {
  if (HODO_DETAIL_GATE() != nullptr) hodo_detail_enter_text(name, SIZE_MAX);
}

int hodo_region_end(const char* name, uint64_t items) {
  if (HODO_DETAIL_GATE() == nullptr) return 0;
  regions::Gate* gate = regions::settled_gate();
  if (gate == nullptr || regions::end_region(*gate, regions::id_of_text(regions::text_of(name)), items) == 0) return 0;
  return hodo::note_c_failure("cannot end the region: this thread has none of that name open; begin it first");
}

// For hodo.f90. Fortran pads a name with blanks, and passes its length last.
extern "C" HODO_API void hodo_region_begin_(const char* name, size_t size) {
  if (HODO_DETAIL_GATE() != nullptr)
    hodo_detail_enter_text(name, std::string_view{name, size}.find_last_not_of(' ') + 1);
}

extern "C" HODO_API void hodo_region_end_(const char* name, const int64_t* items, size_t size) {
  if (regions::Gate* gate = HODO_DETAIL_GATE() != nullptr ? regions::settled_gate() : nullptr)
    regions::end_region(*gate, regions::id_of_text({name, std::string_view{name, size}.find_last_not_of(' ') + 1}),
                        items != nullptr ? static_cast<uint64_t>(*items) : HODO_NO_ITEMS);
}

void hodo_regions_pause() {
  if (regions::Meter* meter = regions::active_meter()) meter->pause();
  if (regions::SocketGate* sockets = regions::active_sockets()) sockets->pause();
  if (regions::TrailWriter* trail = regions::active_trail()) trail->pause();
}

void hodo_regions_resume() {
  if (regions::TrailWriter* trail = regions::active_trail()) trail->resume();
  if (regions::SocketGate* sockets = regions::active_sockets()) sockets->resume();
  if (regions::Meter* meter = regions::active_meter()) meter->resume();
}

int hodo_compat_prepare_thread() { return regions::active_meter() != nullptr ? 1 : 0; }

void hodo_compat_prepare_region(const char* name) {
  if (regions::Meter* meter = regions::active_meter()) meter->prepare(regions::id_of_text(regions::text_of(name)));
}

void hodo_compat_release_counters() { regions::release_counters(); }

void hodo_compat_follow_switches(unsigned count) {
  if (regions::Meter* meter = regions::active_meter()) meter->follow_switches(count);
}

void hodo_compat_reset(const char* name) {
  if (regions::Meter* meter = regions::active_meter()) meter->reset(regions::id_of_text(regions::text_of(name)));
}

int hodo_compat_checkpoint(const char* name) {
  regions::Meter* meter = regions::active_meter();
  if (meter == nullptr) return 0;
  constexpr std::string_view suffix = " (read)";
  const std::string_view text = regions::text_of(name).substr(0, regions::max_name_size - suffix.size());
  std::array<char, regions::max_name_size> label;
  const char* end = std::copy(suffix.begin(), suffix.end(), std::copy(text.begin(), text.end(), label.data()));
  return meter->checkpoint(regions::id_of_text(regions::text_of(name)), regions::id_of_text({label.data(), end})) ? 0
                                                                                                                  : -1;
}

int hodo_compat_totals(const char* name, double* counts, int capacity, double* seconds, int* calls) {
  const regions::Meter* meter = regions::active_meter();
  const auto totals =
      meter != nullptr ? meter->totals(regions::id_of_text(regions::text_of(name))) : regions::Meter::Totals{};
  if (seconds != nullptr) *seconds = static_cast<double>(totals.values[0]) / 1e9;
  if (calls != nullptr) *calls = static_cast<int>(std::min<std::uint64_t>(totals.calls, INT_MAX));
  if (meter != nullptr && meter->changes_turn_by_itself()) return -1;
  if (meter == nullptr || counts == nullptr) return 0;
  const regions::InsideLibrary inside;
  try {
    int filled = 0;
    for (const auto column :
         regions::Description::of(meter->arena().plan()).columns_in_turn(meter->arena().plan(), meter->turn())) {
      if (filled < capacity) counts[filled++] = column ? static_cast<double>(totals.values[*column]) : 0;
    }
    return filled;
  } catch (const std::exception&) {
    return 0;
  }
}
