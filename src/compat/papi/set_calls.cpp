// PAPI's calls on event sets, and the table of their handles.
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "compat/papi/event_set.hpp"
#include "compat/papi/library.hpp"
#include "compat/papi/status.hpp"

namespace hodo::papi {
namespace {

/// Fixed, so that a reading takes no lock.
constinit std::array<std::atomic<EventSet*>, 4096> event_sets{};

EventSet* find_set(int handle) {
  return static_cast<unsigned>(handle) < event_sets.size() ? event_sets[static_cast<unsigned>(handle)].load() : nullptr;
}

void abandon_sets() {
  for (EventSet* set : event_sets) {
    if (set != nullptr) set->abandon();
  }
}

int for_each_code(int set, const int* codes, int count, int (*call)(int, int)) {
  if (codes == nullptr || count <= 0) return status(PAPI_EINVAL);
  for (int index = 0; index < count; ++index) {
    if (const int outcome = call(set, codes[index])) return index == 0 ? outcome : index;
  }
  return PAPI_OK;
}

[[gnu::noinline]] int read_slowly(int set, long long* values) {
  return guarded([&] { set_of(set).read(given(values), false); });
}

}  // namespace

EventSet& set_of(int handle) {
  EventSet* set = find_set(handle);
  require(set != nullptr, PAPI_ENOEVST);
  return *set;
}

void end_all_sets() {
  for (auto& entry : event_sets) delete entry.exchange(nullptr);
}

}  // namespace hodo::papi

using namespace hodo::papi;

int PAPI_create_eventset(int* set) {
  return guarded([&] {
    static const bool minds_forks = ::pthread_atfork(nullptr, nullptr, abandon_sets) == 0;
    require(minds_forks, PAPI_ENOMEM);
    require(*given(set) == PAPI_NULL);
    auto made = std::make_unique<EventSet>();
    const auto slot = std::ranges::find_if(event_sets, [&](std::atomic<EventSet*>& entry) {
      EventSet* free = nullptr;
      return entry.compare_exchange_strong(free, made.get());
    });
    require(slot != event_sets.end(), PAPI_ENOMEM);
    static_cast<void>(made.release());
    *set = static_cast<int>(slot - event_sets.begin());
    return PAPI_register_thread();
  });
}

int PAPI_cleanup_eventset(int set) {
  return guarded([&] { set_of(set).clear(); });
}

int PAPI_destroy_eventset(int* set) {
  return guarded([&] {
    require((set_of(*given(set)).state() & PAPI_RUNNING) == 0, PAPI_EISRUN);
    require(set_of(*set).size() == 0);
    delete event_sets[static_cast<std::size_t>(std::exchange(*set, PAPI_NULL))].exchange(nullptr);
  });
}

int PAPI_add_event(int set, int code) {
  return guarded([&] {
    require(!is_component_disabled(), PAPI_ECMP_DISABLED);
    set_of(set).add(code);
  });
}

int PAPI_add_events(int set, int* codes, int count) { return for_each_code(set, codes, count, PAPI_add_event); }

int PAPI_add_named_event(int set, const char* name) {
  return guarded([&] { return PAPI_add_event(set, code_of(name)); });
}

int PAPI_remove_event(int set, int code) {
  return guarded([&] { set_of(set).remove(code); });
}

int PAPI_remove_events(int set, int* codes, int count) { return for_each_code(set, codes, count, PAPI_remove_event); }

int PAPI_remove_named_event(int set, const char* name) {
  return guarded([&] { set_of(set).remove(code_of(name)); });
}

int PAPI_num_events(int set) {
  return guarded([&] { return set_of(set).size(); });
}

int PAPI_list_events(int set, int* codes, int* count) {
  return guarded([&] {
    const std::vector<int> known = set_of(set).codes();
    require(*given(count) == 0 || (*count > 0 && codes != nullptr));
    std::copy_n(known.begin(), std::min<std::ptrdiff_t>(*count, std::ssize(known)), codes);
    *count = static_cast<int>(known.size());
  });
}

int PAPI_state(int set, int* state) {
  return guarded([&] { *given(state) = set_of(set).state(); });
}

int PAPI_start(int set) {
  return guarded([&] { set_of(set).start(); });
}

int PAPI_read(int set, long long* values) {
  const EventSet* found = find_set(set);
  return found != nullptr && values != nullptr && found->try_read_quickly(values) ? PAPI_OK : read_slowly(set, values);
}

int PAPI_read_ts(int set, long long* values, long long* cycles) {
  if (cycles == nullptr) return status(PAPI_EINVAL);
  *cycles = PAPI_get_real_cyc();
  return PAPI_read(set, values);
}

int PAPI_accum(int set, long long* values) {
  return guarded([&] { set_of(set).read(given(values), /*resets=*/true, /*adds=*/true); });
}

int PAPI_reset(int set) {
  return guarded([&] { set_of(set).read(nullptr, /*resets=*/true); });
}

int PAPI_stop(int set, long long* values) {
  return guarded([&] { set_of(set).stop(values); });
}

int PAPI_write(int /*set*/, long long* /*values*/) { return status(PAPI_ENOSUPP); }
