/* Usage: c_caller CASE. Checks one part of the convention in <hodo/error.h>. */
#include <errno.h>
#include <hodo/counters.h>
#include <hodo/regions.h>
#include <hodo/sampler.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(int holds, const char* text, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s is false; hodo_error() is '%s'\n", line, text, hodo_error());
  exit(EXIT_FAILURE);
}
#define CHECK(condition) check(condition, #condition, __LINE__)
#define CHECK_FAILS(call, result, cause) CHECK((call) == (result) && strstr(hodo_error(), cause) != NULL)

static volatile uint64_t words[2];
static char writes[2][64];

static void write_words(int times) {
  for (int time = 0; time < times; ++time) words[0] = words[1] = 1;
}

static int has_warning(const hodo_warning* warnings, size_t warning_count, const char* code) {
  for (size_t i = 0; i < warning_count; ++i) {
    if (strcmp(warnings[i].code, code) == 0) return warnings[i].message[0] != '\0' && warnings[i].remedy != NULL;
  }
  return 0;
}

static void failure(void) {
  CHECK(strcmp(hodo_error(), "") == 0);

  hodo_counters* counters = hodo_counters_new(HODO_THIS_THREAD, NULL, 0);
  CHECK_FAILS(hodo_counters_add_events(counters, "no-such-count"), -EINVAL, "no-such-count");
  CHECK_FAILS(hodo_counters_total(counters, 7, HODO_ALL), NULL, "no set 7");
  CHECK_FAILS(hodo_counters_start(NULL), -EINVAL, "'counters' is NULL");
  CHECK_FAILS(hodo_counters_new(HODO_THREADS, NULL, 1), NULL, "'ids' is NULL");

  const hodo_regions_options regions = {.events = "no-such-region"};
  CHECK_FAILS(hodo_regions_start(&regions), -EINVAL, "no-such-region");
  CHECK_FAILS(hodo_regions_write(NULL), -EINVAL, "'path' is NULL");
  CHECK(hodo_regions_start(NULL) == 0);
  CHECK_FAILS(hodo_region_end("never-begun", 0), -EINVAL, "none of that name");
  hodo_regions_stop();

  const hodo_sampling_counter counter = {.event = "no-such-sample", .period = 1};
  const hodo_sampling_set set = {.counters = &counter, .counter_count = 1};
  const hodo_sampler_options sampler = {.sets = &set, .set_count = 1};
  CHECK_FAILS(hodo_sampler_create(&sampler), NULL, "no-such-sample");
  CHECK_FAILS(hodo_sampler_create(NULL), NULL, "'options' is NULL");
  CHECK_FAILS(hodo_sampler_warnings(NULL), NULL, "'sampler' is NULL");
  CHECK_FAILS(hodo_sampler_start(NULL), -EINVAL, "'sampler' is NULL");

  /* Success leaves the text alone. */
  CHECK_FAILS(hodo_counters_add_events(counters, writes[0]), 0, "'sampler' is NULL");
  hodo_counters_free(counters);
  hodo_counters_free(NULL);
  hodo_measurement_free(NULL);
  hodo_regions_free(NULL);
  hodo_sampler_destroy(NULL);
}

static void* fail_on_this_thread(void* unused) {
  CHECK(strcmp(hodo_error(), "") == 0);
  CHECK_FAILS(hodo_sampler_start(NULL), -EINVAL, "'sampler'");
  return unused;
}

static void failure_per_thread(void) {
  CHECK(hodo_counters_start(NULL) == -EINVAL);
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, fail_on_this_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
  CHECK(strstr(hodo_error(), "'counters'") != NULL);
}

static void results_of_counters(void) {
  char list[160];
  snprintf(list, sizeof list, "%s,software/config=9999/", writes[0]);
  hodo_counters* counters = hodo_counters_new(HODO_THIS_THREAD, NULL, 0);
  CHECK(hodo_counters_add_events(counters, list) == 0);
  memset(list, 0, sizeof list);
  CHECK(hodo_counters_setup(counters, 0) == 0 && hodo_counters_start(counters) == 0);
  write_words(15);
  CHECK(hodo_counters_stop(counters) == 0);
  const hodo_measurement* total = hodo_counters_total(counters, 0, HODO_ALL);
  hodo_counters_free(counters);
  CHECK(total->count_total == 2 && total->counts[0].value == 15 && strcmp(total->counts[0].event, writes[0]) == 0);
  CHECK(total->metric_count == 0 && has_warning(total->warnings, total->warning_count, "event-unsupported"));
  hodo_measurement_free(total);
}

static void results_of_regions(void) {
  const hodo_regions_options options = {.events = writes[0]};
  CHECK(hodo_regions_start(&options) == 0);
  hodo_region_begin("work");
  write_words(15);
  CHECK(hodo_region_end("work", 3) == 0 && hodo_region_end("never-begun", 0) < 0);
  hodo_regions_stop();
  hodo_regions_results* results = hodo_regions_read();
  CHECK(hodo_regions_clear() == 0);
  CHECK(results->row_count == 1 && strcmp(results->rows[0].name, "work") == 0);
  CHECK(results->rows[0].count_total == 1 && results->rows[0].counts[0].per_item == 5);
  CHECK(has_warning(results->warnings, results->warning_count, "region-unmatched-end"));
  hodo_regions_free(results);
}

static void results_of_sampler(void) {
  hodo_sampling_counter counter = {.event = writes[1], .period = 2};
  const hodo_sampling_set set = {.counters = &counter, .counter_count = 1};
  const hodo_sampler_options options = {.sets = &set, .set_count = 1, .buffer_samples = 1};
  hodo_sampler* sampler = hodo_sampler_create(&options);
  memset(&counter, 0, sizeof counter);
  CHECK(hodo_sampler_start(sampler) == 0);
  write_words(15);
  CHECK(hodo_sampler_stop(sampler) == 0);
  const hodo_sample* samples = NULL;
  const hodo_warning* warnings = NULL;
  size_t sample_count = 0;
  size_t warning_count = 0;
  CHECK(hodo_sampler_take(sampler, &samples, &sample_count) == 0);
  CHECK(hodo_sampler_list_warnings(sampler, &warnings, &warning_count) == 0);
  CHECK(strstr(hodo_sampler_warnings(sampler), "uncovered-events\t") != NULL);
  /* What one function lends outlasts the calls to others. */
  CHECK(sample_count == 1 && samples[0].period == 2 && samples[0].call_chain_count == 0);
  CHECK(has_warning(warnings, warning_count, "uncovered-events"));
  hodo_sampler_destroy(sampler);
}

static void results(void) {
  results_of_counters();
  results_of_sampler();
  results_of_regions();
}

/* Its two counters must have the periods 3 and 5. */
static void check_two_counters(hodo_sampler* sampler) {
  CHECK(sampler != NULL && hodo_sampler_start(sampler) == 0);
  write_words(30);
  hodo_sampling_totals totals;
  CHECK(hodo_sampler_stop(sampler) == 0);
  CHECK(hodo_sampler_totals(sampler, 0, 0, &totals) == 0 && totals.samples == 10);
  CHECK(hodo_sampler_totals(sampler, 0, 1, &totals) == 0 && totals.samples == 6);
  hodo_sampler_destroy(sampler);
}

/* As if built when the structures were shorter. What lies behind them would be refused if it were read. */
static void older_options(void) {
  const hodo_regions_options regions = {.events = writes[0], .metrics = "no-such-group"};
  CHECK(hodo_regions_start_sized(&regions, offsetof(hodo_regions_options, metrics)) == 0);
  hodo_regions_stop();
  CHECK_FAILS(hodo_regions_start(&regions), -EINVAL, "no-such-group");
  CHECK_FAILS(hodo_regions_start_sized(&regions, 3), -EINVAL, "3 bytes");

  const struct {
    const char* event;
    uint64_t period;
  } counters[] = {{writes[0], 3}, {writes[1], 5}};
  const hodo_sampling_set set = {.counters = (const hodo_sampling_counter*)counters, .counter_count = 2};
  const hodo_sampler_options options = {.sets = &set, .set_count = 1, .output = "/no/such/folder/file"};
  check_two_counters(hodo_sampler_create_sized(&options, offsetof(hodo_sampler_options, output), sizeof set,
                                               sizeof counters[0], sizeof(hodo_companion)));
}

/* As if built when each structure had one more field. */
#define NEWER(type) \
  struct {          \
    type known;     \
    uint64_t added; \
  }

static void newer_options(void) {
  NEWER(hodo_companion) companions[] = {{.known = {.event = "page-faults"}}, {.known = {.event = "task-clock"}}};
  NEWER(hodo_sampling_counter)
  counters[] = {{.known = {.event = writes[0], .period = 3, .companions = &companions[0].known, .companion_count = 2}},
                {.known = {.event = writes[1], .period = 5}}};
  NEWER(hodo_sampling_set) set = {.known = {.counters = &counters[0].known, .counter_count = 2}};
  NEWER(hodo_sampler_options) options = {.known = {.sets = &set.known, .set_count = 1}};
#define CREATE() \
  hodo_sampler_create_sized(&options.known, sizeof options, sizeof set, sizeof counters[0], sizeof companions[0])
  check_two_counters(CREATE());
  uint64_t* const added[] = {&companions[1].added, &counters[1].added, &set.added, &options.added};
  for (size_t i = 0; i < sizeof added / sizeof added[0]; ++i) {
    *added[i] = 1;
    CHECK_FAILS(CREATE(), NULL, "that this libhodo does not have");
    *added[i] = 0;
  }

  NEWER(hodo_regions_options) regions = {.known = {.events = writes[0]}};
  CHECK(hodo_regions_start_sized(&regions.known, sizeof regions) == 0);
  hodo_regions_stop();
  regions.added = 1;
  CHECK_FAILS(hodo_regions_start_sized(&regions.known, sizeof regions), -EINVAL, "that this libhodo does not have");
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } cases[] = {{"failure", failure},
               {"failure_per_thread", failure_per_thread},
               {"results", results},
               {"older_options", older_options},
               {"newer_options", newer_options}};
  for (int i = 0; i < 2; ++i) snprintf(writes[i], sizeof writes[i], "mem:%p/8:w:u", (const void*)&words[i]);
  for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof cases[0]; ++i) {
    if (strcmp(argv[1], cases[i].name) != 0) continue;
    cases[i].run();
    return EXIT_SUCCESS;
  }
  fprintf(stderr, "no such case\n");
  return EXIT_FAILURE;
}
