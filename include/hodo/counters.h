/* The C interface to hodo::Counters. counters.hpp says what each call does, and error.h how all of them fail. */
#ifndef HODO_COUNTERS_H
#define HODO_COUNTERS_H

#include <hodo/api.h>
#include <hodo/error.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hodo_counters hodo_counters;

typedef enum { HODO_THIS_THREAD, HODO_WITH_CHILDREN, HODO_THREADS, HODO_CPUS, HODO_THREADS_WITH_CHILDREN } hodo_scope;
typedef enum { HODO_STATE_NONE, HODO_STATE_SET_UP, HODO_STATE_STARTED } hodo_set_state;
typedef enum { HODO_COUNTED, HODO_ESTIMATED, HODO_NOT_SCHEDULED, HODO_UNSUPPORTED } hodo_count_status;

/* In place of a thread or CPU: all of them together. */
#define HODO_ALL (-1)

typedef struct {
  const char* event;
  hodo_count_status status;
  uint64_t value; /* Only if counted or estimated. */
  uint64_t raw;
  uint64_t time_enabled_ns;
  uint64_t time_running_ns;
  double coverage;
  double scale;
  const char* unit;
  const char* reason;
} hodo_count;

typedef struct {
  const char* name;
  double value; /* NaN if there is none. */
  double coverage;
  int out_of_range;
  const char* unit;
  const char* reason;
} hodo_metric;

typedef struct {
  uint64_t time_ns;
  size_t count_total;
  const hodo_count* counts;
  size_t metric_count;
  const hodo_metric* metrics;
  size_t warning_count;
  const hodo_warning* warnings;
} hodo_measurement;

HODO_API hodo_counters* hodo_counters_new(hodo_scope scope, const int* ids, size_t id_count);
HODO_API void hodo_counters_free(hodo_counters* counters);

/* These return the new set's number. */
HODO_API int hodo_counters_add_events(hodo_counters* counters, const char* list);
HODO_API int hodo_counters_add_group(hodo_counters* counters, const char* name_or_path);

HODO_API int hodo_counters_setup(hodo_counters* counters, int set);
HODO_API int hodo_counters_start(hodo_counters* counters);
HODO_API int hodo_counters_read(hodo_counters* counters);
HODO_API int hodo_counters_stop(hodo_counters* counters);
HODO_API int hodo_counters_switch_to(hodo_counters* counters, int set);
HODO_API int hodo_counters_rotate_every(hodo_counters* counters, uint64_t period_ns);

/* A hodo_set_state. */
HODO_API int hodo_counters_state(const hodo_counters* counters, int set);
HODO_API int hodo_counters_active_set(const hodo_counters* counters);
/* Fills `ids` as far as `capacity` allows, and returns how many threads or CPUs there are. */
HODO_API int hodo_counters_ids(const hodo_counters* counters, int* ids, size_t capacity);

HODO_API const hodo_measurement* hodo_counters_last(const hodo_counters* counters, int set, int id);
HODO_API const hodo_measurement* hodo_counters_total(const hodo_counters* counters, int set, int id);
HODO_API void hodo_measurement_free(const hodo_measurement* measurement);

/* 1 if every value is exact, otherwise 0. It never fails, so that it can serve as a condition. */
HODO_API int hodo_counters_peek(const hodo_counters* counters, uint64_t* values, size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
