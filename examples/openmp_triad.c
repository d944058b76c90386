/* The STREAM triad with OpenMP, marked up through the C interface. Each thread's share is a region, and its items are
 * array elements. The page faults all land in "first-touch".
 *
 *   hodo stat --regions -e task-clock,page-faults -- openmp_triad
 */
#include <hodo/regions.h>
#include <stdio.h>
#include <stdlib.h>

enum { length = 1 << 20, rounds = 20 };

static double a[length], b[length], c[length];

static void first_touch(void) {
  HODO_REGION("first-touch");
#pragma omp for schedule(static) nowait
  for (int i = 0; i < length; ++i) {
    a[i] = 0;
    b[i] = i;
    c[i] = 1;
  }
}

static void triad(double scale) {
  uint64_t elements = 0;
  HODO_REGION_BEGIN("triad");
#pragma omp for schedule(static) nowait
  for (int i = 0; i < length; ++i) {
    a[i] = b[i] + scale * c[i];
    ++elements;
  }
  HODO_REGION_END("triad", elements);
}

int main(void) {
#pragma omp parallel
  {
    first_touch();
    for (int round = 1; round <= rounds; ++round) triad(round);
  }
  printf("a[last] = %.0f\n", a[length - 1]);
  return a[length - 1] == length - 1 + rounds ? EXIT_SUCCESS : EXIT_FAILURE;
}
