/* Counts what it costs to touch fresh memory, and then to touch it again. */
#include <hodo/counters.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { memory_size = 32 << 20, stride = 4096 };

static void check(int succeeded) {
  if (succeeded) return;
  fprintf(stderr, "%s\n", hodo_error());
  exit(EXIT_FAILURE);
}

static void print_last_interval(const hodo_counters* counters, int set, const char* title) {
  const hodo_measurement* last = hodo_counters_last(counters, set, HODO_ALL);
  check(last != NULL);
  printf("%s\n", title);
  for (size_t i = 0; i < last->count_total; ++i) {
    const hodo_count* count = &last->counts[i];
    if (count->status == HODO_COUNTED || count->status == HODO_ESTIMATED) {
      printf("  %-14s %12" PRIu64 " %s\n", count->event, count->value, count->unit);
    } else {
      printf("  %-14s %s\n", count->event, count->reason);
    }
  }
  hodo_measurement_free(last);
}

int main(void) {
  static volatile char memory[memory_size];
  hodo_counters* counters = hodo_counters_new(HODO_THIS_THREAD, NULL, 0);
  const int set = hodo_counters_add_events(counters, "task-clock,page-faults,instructions");
  check(set >= 0 && hodo_counters_setup(counters, set) == 0);

  for (int pass = 0; pass < 2; ++pass) {
    check(hodo_counters_start(counters) == 0);
    for (size_t at = 0; at < memory_size; at += stride) memory[at] = (char)(memory[at] + 1);
    check(hodo_counters_stop(counters) == 0);
    print_last_interval(counters, set, pass == 0 ? "Fresh memory" : "The same again");
  }
  hodo_counters_free(counters);
  return 0;
}
