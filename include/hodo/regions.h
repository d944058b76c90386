/* Regions: what a named piece of code costs, per thread, per call and per item. This is the C interface; C++ programs
 * include <hodo/regions.hpp>.
 *
 *   HODO_REGION("parse", count);        measures to the end of the block
 *   HODO_REGION_BEGIN("solve");         or between two places
 *   HODO_REGION_END("solve", count);
 *
 * Markers do nothing until something measures the program. They may be used on any thread, but not in a signal
 * handler. With HODO_DISABLE defined they compile to nothing, and their arguments are not evaluated. */
#ifndef HODO_REGIONS_H
#define HODO_REGIONS_H

#include <hodo/api.h>
#include <hodo/error.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The item count of a call that has none. It adds nothing, and unlike 0 it does not make the call idle. */
#define HODO_NO_ITEMS UINT64_MAX

/* The markers as functions, for other languages. A name is copied, and may differ from call to call. An end closes the
 * calling thread's latest open region of that name. If there is none, the end fails, and the result has a warning. */
HODO_API void hodo_region_begin(const char* name);
HODO_API int hodo_region_end(const char* name, uint64_t items);

/* Between these two, nothing is charged to the regions that the calling thread has open. */
HODO_API void hodo_regions_pause(void);
HODO_API void hodo_regions_resume(void);

/* What to measure. */
typedef struct hodo_regions_options {
  const char* events;  /* As for 'hodo stat -e'. */
  const char* metrics; /* As for 'hodo stat -M'. */
  const char* threads; /* Numbers, in order of first marker, and name patterns: "0,2-3,worker*". */
  uint64_t turn_ns;    /* How long each set of events is counted when they do not all fit. */
  uint64_t timeout_ns; /* Measuring stops by itself after this long. */
  int split_idle;      /* Keeps calls with zero items apart. */
  int always_read;     /* Makes markers read counters by system call, so that page faults cost nothing extra. */
} hodo_regions_options;

/* One event in one region. The doubles are NaN where there is no value. */
typedef struct hodo_region_count {
  const char* event;
  const char* status; /* "counted", "estimated", "not-scheduled" or "unsupported". */
  const char* unit;
  double value, exclusive, per_call, per_item;
} hodo_region_count;

typedef struct hodo_region_metric {
  const char* name;
  const char* unit;
  double value;
} hodo_region_metric;

/* One region on one thread. */
typedef struct hodo_region_row {
  const char* name;
  int32_t thread; /* The kernel's thread id. */
  uint64_t calls, items;
  uint64_t time_ns, exclusive_time_ns;
  uint64_t idle_calls, idle_time_ns; /* With split_idle; they are then not in the other figures. */
  uint64_t p50_ns, p99_ns, max_ns;
  size_t count_total, metric_count;
  const hodo_region_count* counts;
  const hodo_region_metric* metrics;
} hodo_region_row;

typedef struct hodo_regions_results {
  size_t row_count, warning_count;
  const hodo_region_row* rows;
  const hodo_warning* warnings;
} hodo_regions_results;

/* These behave as their namesakes in <hodo/regions.hpp>, and follow <hodo/error.h>. NULL options are the defaults. */
HODO_API int hodo_regions_start_sized(const hodo_regions_options* options, size_t options_size);
static __inline__ int hodo_regions_start(const hodo_regions_options* options) {
  return hodo_regions_start_sized(options, sizeof(hodo_regions_options));
}
HODO_API void hodo_regions_stop(void);
HODO_API int hodo_regions_clear(void);
HODO_API int hodo_regions_allow_control(void);
HODO_API int hodo_regions_write(const char* path);
HODO_API hodo_regions_results* hodo_regions_read(void);
HODO_API void hodo_regions_free(hodo_regions_results* results);

/* Names with "detail" in them serve the macros, and are no part of the interface: programs must not use them. */

/* Null while the thread is not being measured. */
HODO_API extern __thread void* hodo_detail_gate __attribute__((tls_model("initial-exec")));

#if __has_attribute(noplt)
#define HODO_DETAIL_MARKER HODO_API __attribute__((nothrow, noplt))
#else
#define HODO_DETAIL_MARKER HODO_API __attribute__((nothrow))
#endif
/* A `site` remembers the id of a literal name. Entering gives the region's id, or 0 if nothing began. */
HODO_DETAIL_MARKER uint32_t hodo_detail_enter(void* gate, uint32_t* site, const char* name);
HODO_DETAIL_MARKER uint32_t hodo_detail_enter_text(const char* name, size_t size);
HODO_DETAIL_MARKER void hodo_detail_leave(uint32_t id, uint64_t items);
HODO_DETAIL_MARKER void hodo_detail_end(uint32_t* site, const char* name, uint64_t items);

#define HODO_DETAIL_INLINE __inline__ __attribute__((always_inline))
#define HODO_DETAIL_GATE() __atomic_load_n(&hodo_detail_gate, __ATOMIC_RELAXED)
#define HODO_DETAIL_RARELY(condition) __builtin_expect(!!(condition), 0)
#define HODO_DETAIL_JOIN_NOW(left, right) left##right
#define HODO_DETAIL_JOIN(left, right) HODO_DETAIL_JOIN_NOW(left, right)
/* Whether the argument is spelt as a string literal, so that it is the same in every call. */
#define HODO_DETAIL_IS_LITERAL(name) (#name[0] == '"' && #name[sizeof(#name) - 2] == '"')

typedef struct hodo_detail_scope {
  uint32_t id;
  uint64_t items;
} hodo_detail_scope;

static HODO_DETAIL_INLINE uint32_t hodo_detail_begin(int is_literal, uint32_t* site, const char* name) {
  void* const gate = HODO_DETAIL_GATE();
  if (!HODO_DETAIL_RARELY(gate)) return 0;
  return is_literal ? hodo_detail_enter(gate, site, name) : hodo_detail_enter_text(name, SIZE_MAX);
}

static HODO_DETAIL_INLINE void hodo_detail_finish(int is_literal, uint32_t* site, const char* name, uint64_t items) {
  if (!HODO_DETAIL_RARELY(HODO_DETAIL_GATE())) return;
  if (is_literal) {
    hodo_detail_end(site, name, items);
  } else {
    hodo_region_end(name, items);
  }
}

static HODO_DETAIL_INLINE void hodo_detail_close_scope(const hodo_detail_scope* scope) {
  if (HODO_DETAIL_RARELY(scope->id)) hodo_detail_leave(scope->id, scope->items);
}

#ifdef __cplusplus
}
#define HODO_DETAIL_ITEMS(items) static_cast<uint64_t>(items)
#else
#define HODO_DETAIL_ITEMS(items) ((uint64_t)(items))
#endif

#ifdef HODO_DISABLE
#define HODO_DETAIL_IGNORE(name, items, ...) ((void)sizeof(name), (void)sizeof(items))
#define HODO_REGION_BEGIN(name) HODO_DETAIL_IGNORE(name, 0, 0)
#define HODO_REGION_END(...) HODO_DETAIL_IGNORE(__VA_ARGS__, 0, 0)
#define HODO_REGION(...) HODO_DETAIL_IGNORE(__VA_ARGS__, 0, 0)
#else

/* HODO_REGION_BEGIN(name) and HODO_REGION_END(name[, items]) */
#define HODO_REGION_BEGIN(name)                                        \
  do {                                                                 \
    static uint32_t hodo_site;                                         \
    hodo_detail_begin(HODO_DETAIL_IS_LITERAL(name), &hodo_site, name); \
  } while (0)
#define HODO_REGION_END(...) HODO_DETAIL_END(__VA_ARGS__, HODO_NO_ITEMS, 0)
#define HODO_DETAIL_END(name, items, ...)                                                         \
  do {                                                                                            \
    static uint32_t hodo_site;                                                                    \
    hodo_detail_finish(HODO_DETAIL_IS_LITERAL(name), &hodo_site, name, HODO_DETAIL_ITEMS(items)); \
  } while (0)

#ifndef __cplusplus
/* HODO_REGION(name[, items]) */
#define HODO_REGION(...) HODO_DETAIL_SCOPE(HODO_DETAIL_JOIN(hodo_region_, __COUNTER__), __VA_ARGS__, HODO_NO_ITEMS, 0)
#define HODO_DETAIL_SCOPE(variable, name, items, ...)                                            \
  static uint32_t HODO_DETAIL_JOIN(variable, _site);                                             \
  const hodo_detail_scope variable __attribute__((cleanup(hodo_detail_close_scope), unused)) = { \
      hodo_detail_begin(HODO_DETAIL_IS_LITERAL(name), &HODO_DETAIL_JOIN(variable, _site), name), \
      HODO_DETAIL_ITEMS(items)}
#endif
#endif

#endif
