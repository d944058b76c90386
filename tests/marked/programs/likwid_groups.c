/* "get": prints what LIKWID_MARKER_GET gives after 100 writes to `watched`. "switch": changes group after each long
 * call. "turns": the same calls with no change, and then what GET gives. "threads": prints each thread's CPU. */
#define _GNU_SOURCE
#include <likwid-marker.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

volatile long watched[8];

static void write_all(void) {
  LIKWID_MARKER_START("writes");
  for (int index = 0; index < 800; ++index) watched[index % 8] = index;
  usleep(20000);
  LIKWID_MARKER_STOP("writes");
}

int main(int argc, char** argv) {
  double counts[4] = {0};
  double seconds = 0;
  int events = 4;
  int calls = 0;
  if (argc != 2) return 2;
  LIKWID_MARKER_INIT;
  if (strcmp(argv[1], "get") == 0) {
    write_all();
    LIKWID_MARKER_GET("writes", &events, counts, &seconds, &calls);
    printf("%d %.0f %.0f\n", events, counts[0], counts[1]);
  }
  for (int call = 0; call < 6 && strcmp(argv[1], "switch") == 0; ++call) {
    write_all();
    LIKWID_MARKER_SWITCH;
  }
  if (strcmp(argv[1], "turns") == 0) {
    double all[16] = {0};
    events = 16;
    for (int call = 0; call < 5; ++call) write_all();
    LIKWID_MARKER_GET("writes", &events, all, &seconds, &calls);
    printf("%d %d %d %d %d\n", events, calls, seconds >= 0.1, all[0] >= 100, all[events - 1] >= 100);
  }
  if (strcmp(argv[1], "threads") == 0) {
#pragma omp parallel
    {
      cpu_set_t cpus;
      sched_getaffinity(0, sizeof cpus, &cpus);
      printf("%d %d %d\n", omp_get_thread_num(), CPU_COUNT(&cpus), sched_getcpu());
    }
  }
  LIKWID_MARKER_CLOSE;
}
