// Starting and ending PAPI, its one component, and its calls for threads.
#include "compat/papi/library.hpp"

#include <pthread.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include "base/core/version.hpp"
#include "compat/machine/host.hpp"
#include "compat/papi/event_set.hpp"
#include "compat/papi/status.hpp"

namespace hodo::papi {
namespace {

constexpr std::string_view component_name = "perf_event";

constinit std::atomic<int> init_level = PAPI_NOT_INITED;
constinit std::atomic<bool> is_disabled = false;
constinit std::atomic<unsigned long (*)()> thread_id_function = nullptr;

struct KnownThread {
  unsigned long id = 0;
  std::array<void*, PAPI_NUM_TLS> data{};
};
using KnownThreads = std::map<pid_t, KnownThread>;

int with_threads(const std::function<void(KnownThreads&)>& action) {
  static constinit std::mutex mutex;
  static auto& threads = *new KnownThreads;
  return guarded([&] {
    const std::lock_guard lock{mutex};
    action(threads);
  });
}

KnownThread& this_thread_in(KnownThreads& threads) {
  KnownThread& thread = threads[::gettid()];
  const auto function = thread_id_function.load();
  thread.id = function != nullptr ? function() : static_cast<unsigned long>(::gettid());
  return thread;
}

std::mutex& user_lock(int number) {
  static constinit std::array<std::mutex, PAPI_NUM_LOCK> locks;
  require(number >= 0 && number < PAPI_NUM_LOCK);
  return locks[static_cast<std::size_t>(number)];
}

/// Attaching needs no ptrace, but programs that are told so do not stop their targets, and then wait for them in vain.
PAPI_component_info_t describe_component() {
  PAPI_component_info_t info{.initialized = 1,
                             .num_cntrs = compat::general_counter_count(),
                             .num_mpx_cntrs = most_multiplexed_events,
                             .num_native_events = native_event_count(),
                             .available_domains = PAPI_DOM_USER | PAPI_DOM_KERNEL | PAPI_DOM_SUPERVISOR,
                             .available_granularities = PAPI_GRN_THR | PAPI_GRN_SYS,
                             .hardware_intr_sig = SIGTRAP,
                             .hardware_intr = 1,
                             .kernel_multiplex = 1,
                             .fast_counter_read = 1,
                             .fast_real_timer = 1,
                             .attach = 1,
                             .attach_must_ptrace = 1,
                             .cpu = 1,
                             .inherit = 1};
  fill(info.name, component_name);
  fill(info.short_name, "perf");
  fill(info.description, "Linux's counters, through Hodoscope; the components for GPUs and the rest are absent");
  fill(info.version, version());
  if (utsname system{}; ::uname(&system) == 0) fill(info.kernel_version, system.release);
  for (int code = PAPI_PRESET_MASK; code < PAPI_END; ++code) info.num_preset_events += is_countable(code) ? 1 : 0;
  return info;
}

}  // namespace

bool is_component_disabled() { return is_disabled; }

}  // namespace hodo::papi

using namespace hodo::papi;

int PAPI_library_init(int version) {
  // Within a major version the structures stay the same.
  if (PAPI_VERSION_MAJOR(version) != PAPI_VERSION_MAJOR(PAPI_VERSION)) return status(PAPI_EINVAL);
  init_level |= PAPI_LOW_LEVEL_INITED;
  return PAPI_register_thread() == PAPI_OK ? version : PAPI_ENOMEM;
}

int PAPI_is_initialized() { return init_level; }

int PAPI_multiplex_init() { return PAPI_OK; }

void PAPI_shutdown() {
  end_all_sets();
  hodo_compat_release_counters();
  with_threads([](KnownThreads& threads) { threads.clear(); });
  default_settings() = {};
  thread_id_function = nullptr;
  init_level = PAPI_NOT_INITED;
}

int PAPI_num_components() { return 1; }

const PAPI_component_info_t* PAPI_get_component_info(int component) {
  return guarded_pointer([&] {
    require(component == 0, PAPI_ENOCMP);
    static PAPI_component_info_t info = describe_component();
    info.default_domain = default_settings().domain;
    info.default_granularity = default_settings().granularity;
    info.disabled = is_disabled ? PAPI_ECMP_DISABLED : PAPI_OK;
    if (is_disabled) fill(info.disabled_reason, PAPI_strerror(info.disabled));
    return &info;
  });
}

int PAPI_get_component_index(const char* name) {
  return guarded([&] { require(given(name) == component_name, PAPI_ENOCMP); });
}

int PAPI_get_eventset_component(int set) {
  return guarded([&] { (void)set_of(set); });
}

int PAPI_assign_eventset_component(int set, int component) {
  return guarded([&] {
    require(component == 0, PAPI_ENOCMP);
    set_of(set).change(set_of(set).settings());
  });
}

int PAPI_disable_component(int component) {
  return guarded([&] {
    require(init_level == PAPI_NOT_INITED, PAPI_ENOINIT);
    require(component == 0, PAPI_ENOCMP);
    is_disabled = true;
  });
}

int PAPI_disable_component_by_name(const char* name) { return PAPI_disable_component(PAPI_get_component_index(name)); }

int PAPI_num_cmp_hwctrs(int component) {
  return component == 0 ? hodo::compat::general_counter_count() : status(PAPI_ENOCMP);
}

int PAPI_num_hwctrs() { return PAPI_num_cmp_hwctrs(0); }

// These three belong to the component sysdetect.
int PAPI_enum_dev_type(int /*modifier*/, void** /*handle*/) { return status(PAPI_ENOCMP); }
int PAPI_get_dev_type_attr(void* /*handle*/, int /*attribute*/, void* /*value*/) { return status(PAPI_ENOCMP); }
int PAPI_get_dev_attr(void* /*handle*/, int /*device*/, int /*attribute*/, void* /*value*/) {
  return status(PAPI_ENOCMP);
}

int PAPI_thread_init(unsigned long (*thread_id)()) {
  if (thread_id == nullptr) return status(PAPI_EINVAL);
  thread_id_function = thread_id;
  init_level |= PAPI_THREAD_LEVEL_INITED;
  return PAPI_register_thread();
}

unsigned long PAPI_thread_id() {
  const auto function = thread_id_function.load();
  return function != nullptr ? function() : static_cast<unsigned long>(status(PAPI_EMISC));
}

int PAPI_register_thread() { return with_threads(this_thread_in); }

int PAPI_unregister_thread() {
  return with_threads([](KnownThreads& threads) { threads.erase(::gettid()); });
}

int PAPI_set_thr_specific(int tag, void* data) {
  return with_threads([&](KnownThreads& threads) {
    require(tag >= 0 && tag < PAPI_NUM_TLS);
    this_thread_in(threads).data[static_cast<std::size_t>(tag)] = data;
  });
}

int PAPI_list_threads(unsigned long* ids, int* count) {
  if (count == nullptr) return status(PAPI_EINVAL);
  PAPI_all_thr_spec_t all{*count, ids};
  const int outcome = PAPI_get_thr_specific(PAPI_TLS_ALL_THREADS, reinterpret_cast<void**>(&all));
  *count = all.num;
  return outcome;
}

int PAPI_get_thr_specific(int tag, void** data) {
  return with_threads([&](KnownThreads& threads) {
    const auto place = static_cast<std::size_t>(tag & ~PAPI_TLS_ALL_THREADS);
    require(place < PAPI_NUM_TLS && data != nullptr);
    if ((tag & PAPI_TLS_ALL_THREADS) == 0) {
      *data = this_thread_in(threads).data[place];
      return;
    }
    auto& all = *reinterpret_cast<PAPI_all_thr_spec_t*>(data);
    const int room = all.id != nullptr || all.data != nullptr ? all.num : INT_MAX;
    all.num = 0;
    for (const auto& [tid, thread] : threads) {
      if (all.num >= room) return;
      if (all.id != nullptr) all.id[all.num] = thread.id;
      if (all.data != nullptr) all.data[all.num] = thread.data[place];
      ++all.num;
    }
  });
}

int PAPI_lock(int lock) {
  return guarded([&] { user_lock(lock).lock(); });
}

int PAPI_unlock(int lock) {
  return guarded([&] { user_lock(lock).unlock(); });
}
