/* Marked up for PAPI's high-level interface, with OpenMP. */
#include <papi.h>

int main(void) {
  int failures = 0;
#pragma omp parallel num_threads(3) reduction(+ : failures)
  {
    for (int call = 0; call < 10; ++call) {
      failures += PAPI_hl_region_begin("compute") != PAPI_OK;
      failures += PAPI_hl_read("compute") != PAPI_OK;
      failures += PAPI_hl_region_end("compute") != PAPI_OK;
      if (call == 4) failures += PAPI_hl_stop() != PAPI_OK;
    }
  }
  return failures;
}
