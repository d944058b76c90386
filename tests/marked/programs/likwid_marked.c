/* Marked up for LIKWID, with OpenMP. */
#include <likwid.h>
#include <stdio.h>

enum { threads = 4, pages = 50, page_size = 65536 };

static volatile char memory[threads][pages][page_size];

int main(void) {
  LIKWID_MARKER_INIT;
#pragma omp parallel num_threads(threads)
  {
    LIKWID_MARKER_THREADINIT;
    LIKWID_MARKER_REGISTER("touch");
    LIKWID_MARKER_START("warm-up");
    LIKWID_MARKER_STOP("warm-up");
    LIKWID_MARKER_RESET("warm-up");
#pragma omp for schedule(static, 1)
    for (int part = 0; part < threads; ++part) {
      for (int page = 0; page < pages; ++page) {
        LIKWID_MARKER_START("touch");
        memory[part][page][page_size / 2] = 1;
        LIKWID_MARKER_STOP("touch");
      }
    }
    LIKWID_MARKER_SWITCH;
  }
  int event_count = 4;
  int calls = 0;
  double events[4] = {0};
  double seconds = 0;
  LIKWID_MARKER_GET("touch", &event_count, events, &seconds, &calls);
  printf("%d events, %d calls, %s\n", event_count, calls, seconds > 0 ? "timed" : "untimed");
  LIKWID_MARKER_WRITE_FILE("markers.csv");
  LIKWID_MARKER_CLOSE;
  return 0;
}
