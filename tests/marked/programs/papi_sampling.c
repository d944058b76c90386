/* Prints what PAPI's overflows, profiles, inheritance and threads give. It builds with PAPI itself too. */
#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(call) ((call) == PAPI_OK ? (void)0 : (PAPI_perror(#call), exit(1)))

static int overflows;
static long long last_seen;

static void touch_pages(size_t pages) {
  const size_t size = (size_t)getpagesize();
  volatile char* memory = mmap(NULL, pages * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (size_t page = 0; page < pages; ++page) memory[page * size] = 1;
}

/* So that the compiler makes no copy of it. */
static void (*volatile touch)(size_t) = touch_pages;

static void on_overflow(int set, void* address, long long which, void* context) {
  long long values[2];
  int index = -1;
  int count = 1;
  MUST(PAPI_get_overflow_event_index(set, which, &index, &count));
  MUST(PAPI_read(set, values));
  overflows += index == 1 && context != NULL && (size_t)address - (size_t)touch < 256;
  last_seen = values[1];
}

/* To the nearest thousand, as the library's own first faults count too. */
static long long faults_in(int set, void (*work)(void)) {
  long long values[2];
  MUST(PAPI_start(set));
  work();
  MUST(PAPI_stop(set, values));
  return (values[1] + 500) / 1000;
}

static void touch_here(void) { touch(5200); }

static void touch_in_child(void) {
  if (fork() == 0) {
    touch(3000);
    _exit(0);
  }
  wait(NULL);
}

static void* read_other_thread(void* set) {
  static long long values[2];
  MUST(PAPI_read(*(int*)set, values));
  return values;
}

int main(void) {
  int set = PAPI_NULL;
  int faults = 0;
  unsigned buckets[64] = {0};
  unsigned profiled = 0;
  pthread_t reader;
  void* read = NULL;
  if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT) return 1;
  MUST(PAPI_create_eventset(&set));
  MUST(PAPI_event_name_to_code("perf::PAGE-FAULTS", &faults));
  MUST(PAPI_add_named_event(set, "perf::TASK-CLOCK"));
  MUST(PAPI_add_event(set, faults));

  MUST(PAPI_overflow(set, faults, 1000, 0, on_overflow));
  printf("overflow %lld", faults_in(set, touch_here));
  printf(" %d %lld\n", overflows, (last_seen + 500) / 1000);
  MUST(PAPI_overflow(set, faults, 0, 0, on_overflow));

  MUST(PAPI_profil(buckets, sizeof buckets, (vptr_t)touch, 32768, set, faults, 500, PAPI_PROFIL_BUCKET_32));
  faults_in(set, touch_here);
  for (int index = 0; index < 64; ++index) profiled += buckets[index];
  printf("profile %u\n", profiled);
  MUST(PAPI_profil(buckets, sizeof buckets, (vptr_t)touch, 32768, set, faults, 0, PAPI_PROFIL_BUCKET_32));

  MUST(PAPI_start(set));
  touch(2000);
  pthread_create(&reader, NULL, read_other_thread, &set);
  pthread_join(reader, &read);
  MUST(PAPI_stop(set, NULL));
  printf("other thread %lld\n", (((long long*)read)[1] + 500) / 1000);

  printf("child %lld", faults_in(set, touch_in_child));
  PAPI_option_t option = {.inherit = {set, PAPI_INHERIT_ALL}};
  MUST(PAPI_set_opt(PAPI_INHERIT, &option));
  printf(" %lld\n", faults_in(set, touch_in_child));
  return 0;
}
