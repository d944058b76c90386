/* A program samples its own threads, in C. <hodo/sampler.hpp> documents each field and function of the same name.
   <hodo/error.h> says how calls fail, and how to fill in the options. See docs/sampling.md. */
#ifndef HODO_SAMPLER_H
#define HODO_SAMPLER_H

#include <hodo/api.h>
#include <hodo/error.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hodo_companion {
  const char* event;
  int cumulative;
} hodo_companion;

typedef struct hodo_sampling_counter {
  const char* event;
  uint64_t period;
  uint64_t first_period;
  uint64_t long_period;
  uint64_t random_mask;
  uint64_t seed;
  uint64_t tag;
  uint64_t switch_after;
  int notify;
  const hodo_companion* companions;
  size_t companion_count;
} hodo_sampling_counter;

typedef struct hodo_sampling_set {
  const hodo_sampling_counter* counters;
  size_t counter_count;
  uint64_t timeout_ns;
} hodo_sampling_set;

typedef struct hodo_sample {
  uint64_t ip;
  uint64_t data_address;
  uint64_t time_ns;
  uint64_t period;
  uint64_t tag;
  int32_t pid;
  int32_t tid;
  uint32_t cpu;
  uint32_t set;
  uint32_t counter;
  const uint64_t* companions;
  size_t companion_count;
  const uint64_t* call_chain;
  size_t call_chain_count;
} hodo_sample;

typedef struct hodo_sampler_options {
  const hodo_sampling_set* sets;
  size_t set_count;
  size_t buffer_samples; /* 0 means 4096. */
  uint16_t call_chain_depth;
  int hold;
  /* In a signal handler on the measured thread: only what is async-signal-safe. */
  void (*on_overflow)(const hodo_sample* sample, void* context);
  /* On a thread of the library, or in hodo_sampler_stop: anything but calls to the sampler. */
  void (*on_batch)(const hodo_sample* samples, size_t count, void* context);
  void* context;
  const char* output;
} hodo_sampler_options;

/* One counter's totals, and those of its set. */
typedef struct hodo_sampling_totals {
  uint64_t samples;
  uint64_t count;
  uint64_t sampled;
  uint64_t uncovered;
  uint64_t scaled;
  uint64_t set_activations;
  uint64_t set_time_ns;
} hodo_sampling_totals;

typedef struct hodo_sampler hodo_sampler;

HODO_API hodo_sampler* hodo_sampler_create_sized(const hodo_sampler_options* options, size_t options_size,
                                                 size_t set_size, size_t counter_size, size_t companion_size);
static inline hodo_sampler* hodo_sampler_create(const hodo_sampler_options* options) {
  return hodo_sampler_create_sized(options, sizeof(hodo_sampler_options), sizeof(hodo_sampling_set),
                                   sizeof(hodo_sampling_counter), sizeof(hodo_companion));
}
HODO_API void hodo_sampler_destroy(hodo_sampler* sampler);

HODO_API int hodo_sampler_add_thread(hodo_sampler* sampler, int32_t tid);
HODO_API int hodo_sampler_remove_thread(hodo_sampler* sampler, int32_t tid);
HODO_API int hodo_sampler_start(hodo_sampler* sampler);
HODO_API int hodo_sampler_stop(hodo_sampler* sampler);

/* 1 if a hand-over awaits hodo_sampler_take, 0 after the timeout. */
HODO_API int hodo_sampler_wait(hodo_sampler* sampler, int timeout_ms);
/* One thread at a time. */
HODO_API int hodo_sampler_take(hodo_sampler* sampler, const hodo_sample** samples, size_t* sample_count);
HODO_API int hodo_sampler_restart(hodo_sampler* sampler);

HODO_API int hodo_sampler_totals(const hodo_sampler* sampler, size_t set, size_t counter, hodo_sampling_totals* totals);
/* The warnings so far. */
HODO_API int hodo_sampler_list_warnings(hodo_sampler* sampler, const hodo_warning** warnings, size_t* warning_count);
/* The same, to print. A line for each warning: its code, message and remedy, separated by tabs. */
HODO_API const char* hodo_sampler_warnings(hodo_sampler* sampler);

#ifdef __cplusplus
}
#endif

#endif
