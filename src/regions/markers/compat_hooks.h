/* What libhodo exports for libhodo-compat alone. This header is not installed, and may change with any release. */
#ifndef HODO_COMPAT_HOOKS_H
#define HODO_COMPAT_HOOKS_H

#include <hodo/api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* All of these concern the calling thread, and do nothing unless its regions are being counted. */

/* Opens its counters now. Returns whether it is being counted. */
HODO_API int hodo_compat_prepare_thread(void);
HODO_API void hodo_compat_prepare_region(const char* name);
HODO_API void hodo_compat_release_counters(void);
HODO_API void hodo_compat_next_turn(void);
HODO_API void hodo_compat_reset(const char* name);
/* Charges the open call's cost so far to the row "NAME (read)". Returns -1 if there is no such call. */
HODO_API int hodo_compat_checkpoint(const char* name);
/* The totals of the present set of events. Fills at most `capacity` counts, and returns how many. */
HODO_API int hodo_compat_totals(const char* name, double* counts, int capacity, double* seconds, int* calls);

/* If PAPI_EVENTS is set and nothing else measures the process, counts those events and writes the results at exit. */
HODO_API void hodo_compat_obey_papi_events(void);

#ifdef __cplusplus
}
#endif

#endif
