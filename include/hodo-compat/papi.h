/* PAPI's high-level interface, measured by Hodoscope. Run the program under 'hodo stat --regions', or by itself with
 * PAPI_EVENTS set. The low-level interface (event sets) is not provided. */
#ifndef HODO_COMPAT_PAPI_H
#define HODO_COMPAT_PAPI_H

/* Programs count on getting these with it. */
#include <limits.h>
#include <sys/types.h>

#define PAPI_VERSION_NUMBER(major, minor, revision, increment) \
  (((major) << 24) | ((minor) << 16) | ((revision) << 8) | (increment))
#define PAPI_VERSION PAPI_VERSION_NUMBER(7, 0, 0, 0)
#define PAPI_VER_CURRENT PAPI_VERSION

#define PAPI_OK 0
#define PAPI_EINVAL (-1)
#define PAPI_ENOMEM (-2)
#define PAPI_ESYS (-3)
#define PAPI_ENOEVNT (-7)
#define PAPI_ENOTRUN (-9)
#define PAPI_EMISC (-14)
#define PAPI_MAX_STR_LEN 128

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

int PAPI_hl_region_begin(const char* region);
/* Charges what the open region has cost so far to a row of its own, named "REGION (read)". */
int PAPI_hl_read(const char* region);
/* This and PAPI_hl_read give PAPI_EINVAL if the thread is being measured and has no such region open. */
int PAPI_hl_region_end(const char* region);
/* Gives back the calling thread's counters, until it next begins a region. */
int PAPI_hl_stop(void);

/* What programs use around those four. There is nothing to initialise, so the first two only check arguments. */
int PAPI_library_init(int version);
int PAPI_thread_init(unsigned long (*thread_id)(void));
void PAPI_shutdown(void);
char* PAPI_strerror(int code);
void PAPI_perror(const char* prefix);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
