/* A C program samples its own CPU time, with page faults as a companion, into self.data. Then try:
   hodo report -i self.data */

#include <hodo/sampler.h>
#include <stdio.h>
#include <stdlib.h>

enum { number_count = 300000 };

static int compare(const void* left, const void* right) {
  return (*(const unsigned*)left > *(const unsigned*)right) - (*(const unsigned*)left < *(const unsigned*)right);
}

static void sort_numbers(void) {
  static unsigned numbers[number_count];
  for (unsigned i = 0; i < number_count; ++i) numbers[i] = i * 2654435761U;
  qsort(numbers, number_count, sizeof numbers[0], compare);
}

int main(void) {
  const hodo_companion faults = {.event = "page-faults"};
  const hodo_sampling_counter clock = {
      .event = "task-clock", .period = 100000, .random_mask = 0x7fff, .companions = &faults, .companion_count = 1};
  const hodo_sampling_set set = {.counters = &clock, .counter_count = 1};
  const hodo_sampler_options options = {.sets = &set, .set_count = 1, .output = "self.data"};

  hodo_sampler* sampler = hodo_sampler_create(&options);
  hodo_sampling_totals totals;
  int failed = sampler == NULL || hodo_sampler_start(sampler) != 0;
  if (!failed) {
    sort_numbers();
    failed = hodo_sampler_stop(sampler) != 0 || hodo_sampler_totals(sampler, 0, 0, &totals) != 0;
  }
  if (failed) {
    fprintf(stderr, "%s\n", hodo_error());
  } else {
    printf("%llu samples in self.data\n%s", (unsigned long long)totals.samples, hodo_sampler_warnings(sampler));
  }
  hodo_sampler_destroy(sampler);
  return failed;
}
