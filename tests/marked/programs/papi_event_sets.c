/* Prints what PAPI's event sets give. It builds with PAPI itself too. */
#include <fcntl.h>
#include <papi.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static char* fresh(size_t pages) {
  return mmap(NULL, pages * (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void touch(size_t pages) {
  volatile char* memory = fresh(pages);
  for (size_t page = 0; page < pages; ++page) memory[page * (size_t)getpagesize()] = 1;
}

/* To the nearest hundred, as the library's own first faults count too. */
static void show(const char* what, int status, const long long* values) {
  printf("%s %d %lld\n", what, status, (values[0] + 50) / 100 * 100);
}

int main(void) {
  int set = PAPI_NULL;
  int state = 0;
  long long values[2] = {0};
  char name[PAPI_MAX_STR_LEN];
  if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set) != PAPI_OK) return 1;
  printf("add %d", PAPI_add_named_event(set, "perf::PAGE-FAULTS"));
  printf(" %d", PAPI_add_named_event(set, "perf::TASK-CLOCK"));
  printf(" %d", PAPI_add_named_event(set, "no-such-event"));
  printf(" %d\n", PAPI_num_events(set));
  printf("early %d %d\n", PAPI_stop(set, values), PAPI_start(set + 1));

  if (PAPI_start(set) != PAPI_OK) return 1;
  touch(300);
  if (read(open("/dev/zero", O_RDONLY), fresh(200), 200 * (size_t)getpagesize()) < 0) return 1;
  show("read", PAPI_read(set, values), values);
  show("accum", PAPI_accum(set, values), values);
  touch(100);
  show("read", PAPI_read(set, values), values);
  PAPI_reset(set);
  touch(200);
  PAPI_state(set, &state);
  printf("running %d %d\n", state, PAPI_cleanup_eventset(set));
  show("stop", PAPI_stop(set, values), values);
  touch(400);
  PAPI_start(set);
  touch(100);
  show("again", PAPI_stop(set, values), values);

  PAPI_event_code_to_name(PAPI_REF_CYC, name);
  printf("%s %x %x\n", name, (unsigned)PAPI_REF_CYC, (unsigned)PAPI_TOT_INS);
  printf("end %d", PAPI_remove_named_event(set, "perf::TASK-CLOCK"));
  printf(" %d", PAPI_destroy_eventset(&set));
  printf(" %d", PAPI_cleanup_eventset(set));
  printf(" %d\n", PAPI_destroy_eventset(&set));
  return set != PAPI_NULL;
}
