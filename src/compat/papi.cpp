#include <hodo-compat/papi.h>
#include <hodo/regions.h>
#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <ctime>

#include "compat/papi_errors.hpp"
#include "regions/markers/compat_hooks.h"

namespace {

constinit thread_local int last_papi_error = PAPI_OK;

constinit std::atomic<bool> is_initialised = false;

int papi_result(bool succeeded) { return hodo::compat::papi_status(succeeded ? PAPI_OK : PAPI_EINVAL); }

long long nanoseconds_on(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000LL + time.tv_nsec;
}

const char* text_of(int code) {
  switch (code) {
    case PAPI_OK: return "no error";
    case PAPI_EINVAL: return "bad argument, or no such region is open on this thread";
    case PAPI_ENOMEM: return "out of memory";
    case PAPI_ESYS: return "the counters could not be opened or read";
    case PAPI_ECLOST: return "an event had no counter for part of the time; count fewer, or call PAPI_set_multiplex";
    case PAPI_ENOEVNT: return "this machine cannot count that event; see 'hodo list'";
    case PAPI_ECNFLCT: return "the event is in the set already";
    case PAPI_ENOTRUN: return "the event set has not been started";
    case PAPI_EISRUN: return "the event set must be stopped first";
    case PAPI_ENOEVST: return "there is no such event set";
    default: return "unknown error";
  }
}

}  // namespace

int hodo::compat::papi_status(int code) noexcept { return code < 0 ? last_papi_error = code : code; }

int PAPI_hl_region_begin(const char* region) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  ::pthread_once(&once, hodo_compat_obey_papi_events);
  if (region != nullptr) hodo_region_begin(region);
  return papi_result(region != nullptr);
}

int PAPI_hl_read(const char* region) { return papi_result(region != nullptr && hodo_compat_checkpoint(region) == 0); }

int PAPI_hl_region_end(const char* region) {
  return papi_result(region != nullptr && hodo_region_end(region, HODO_NO_ITEMS) == 0);
}

int PAPI_hl_stop() {
  hodo_compat_release_counters();
  return PAPI_OK;
}

int PAPI_library_init(int version) {
  if (version != PAPI_VER_CURRENT) return papi_result(false);
  is_initialised = true;
  return version;
}

int PAPI_is_initialized() { return is_initialised ? PAPI_LOW_LEVEL_INITED : PAPI_NOT_INITED; }

int PAPI_register_thread() { return PAPI_OK; }

int PAPI_unregister_thread() { return PAPI_OK; }

int PAPI_multiplex_init() { return PAPI_OK; }

long long PAPI_get_real_nsec() { return nanoseconds_on(CLOCK_MONOTONIC); }

long long PAPI_get_real_usec() { return PAPI_get_real_nsec() / 1000; }

long long PAPI_get_virt_nsec() { return nanoseconds_on(CLOCK_THREAD_CPUTIME_ID); }

long long PAPI_get_virt_usec() { return PAPI_get_virt_nsec() / 1000; }

int PAPI_thread_init(unsigned long (*thread_id)()) { return papi_result(thread_id != nullptr); }

void PAPI_shutdown() { hodo_compat_release_counters(); }

char* PAPI_strerror(int code) {
  return const_cast<char*>(text_of(code));  // PAPI's signature has no const.
}

void PAPI_perror(const char* prefix) {
  const bool has_prefix = prefix != nullptr && *prefix != '\0';
  std::fprintf(stderr, "%s%s%s\n", has_prefix ? prefix : "", has_prefix ? ": " : "", PAPI_strerror(last_papi_error));
}
