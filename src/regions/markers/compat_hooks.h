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
/* Goes to the turn that so many switches lead to. */
HODO_API void hodo_compat_follow_switches(unsigned count);
HODO_API void hodo_compat_reset(const char* name);
/* Charges the open call's cost so far to the row "NAME (read)". Returns -1 if there is no such call. */
HODO_API int hodo_compat_checkpoint(const char* name);
/* The totals of the present set of events. Fills at most `capacity` counts, and returns how many; or -1 if the
 * sets take turns by the clock, so that the present one is a matter of chance. */
HODO_API int hodo_compat_totals(const char* name, double* counts, int capacity, double* seconds, int* calls);

/* If nothing else measures the process, counts the events of PAPI_EVENTS, or else those given, if any, and writes the
 * results at exit. */
HODO_API void hodo_compat_obey_papi_events(const char* otherwise);
/* This process's results so far, as JSON. The caller frees it. Null on a failure. */
HODO_API char* hodo_compat_results(void);

/* The calling thread's software events, read as markers read them. Null if any of them would need a system call. */
HODO_API struct hodo_compat_counts* hodo_compat_open_counts(const char* list);
/* Only for the thread that opened them. Gives each event's count less its `base`. */
HODO_API void hodo_compat_read_counts(struct hodo_compat_counts* counts, const long long* base, long long* values);
HODO_API void hodo_compat_close_counts(struct hodo_compat_counts* counts);

#ifdef __cplusplus
}
#endif

#endif
