#include <hodo-compat/papi.h>
#include <hodo/regions.h>
#include <pthread.h>

#include <cstdio>

#include "regions/markers/compat_hooks.h"

namespace {

constinit thread_local int last_papi_error = PAPI_OK;

int papi_result(bool succeeded) { return succeeded ? PAPI_OK : last_papi_error = PAPI_EINVAL; }

}  // namespace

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

int PAPI_library_init(int version) { return version == PAPI_VER_CURRENT ? version : papi_result(false); }

int PAPI_thread_init(unsigned long (*thread_id)()) { return papi_result(thread_id != nullptr); }

void PAPI_shutdown() { hodo_compat_release_counters(); }

char* PAPI_strerror(int code) {
  const char* text = code == PAPI_OK       ? "no error"
                     : code == PAPI_EINVAL ? "bad argument, or no such region is open on this thread"
                                           : "unknown error";
  return const_cast<char*>(text);  // PAPI's signature has no const.
}

void PAPI_perror(const char* prefix) {
  const bool has_prefix = prefix != nullptr && *prefix != '\0';
  std::fprintf(stderr, "%s%s%s\n", has_prefix ? prefix : "", has_prefix ? ": " : "", PAPI_strerror(last_papi_error));
}
