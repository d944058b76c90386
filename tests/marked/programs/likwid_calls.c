/* likwid_calls machine | count GROUP | mark: prints what LIKWID's calls give. */
#include <likwid.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void touch(size_t pages) {
  const size_t size = (size_t)getpagesize();
  volatile char* memory = mmap(NULL, pages * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (size_t page = 0; page < pages; ++page) memory[page * size] = 1;
}

static void describe(void) {
  TimerData timer;
  int cpu = -1;
  topology_init();
  const CpuTopology* topology = get_cpuTopology();
  const AffinityDomain* all = get_affinityDomains()->domains;
  printf("%u %u %u %s %u\n", topology->numHWThreads, topology->numSockets, topology->cacheLevels[0].size,
         bdata(all->tag), all->numberOfProcessors);
  timer_start(&timer);
  timer_sleep(100000);
  timer_stop(&timer);
  printf("%d", timer_print(&timer) > 0.099 && timer_print(&timer) < 10);
  printf(" %d", cpustr_to_cpulist("N:0", &cpu, 1));
  printf(" %d", likwid_pinThread(cpu));
  printf(" %d %d\n", likwid_getProcessorId() == cpu, likwid_pinThread(1000));
}

static void count(const char* name) {
  const int cpu = 0;
  if (perfmon_init(1, &cpu) != 0 || !likwid_pinThread(cpu)) exit(1);
  const int group = perfmon_addEventSet(name);
  if (group < 0 || perfmon_setupCounters(group) != 0 || perfmon_startCounters() != 0) exit(1);
  touch(3000);
  perfmon_readCounters();
  perfmon_stopCounters();
  printf("%s %s %s ", perfmon_getGroupName(group), perfmon_getEventName(group, 0), perfmon_getMetricName(group, 0));
  printf("%d %d %g %f\n", perfmon_getResult(group, 0, 0) >= 3000,
         perfmon_getLastResult(group, 0, 0) + 3000 <= perfmon_getResult(group, 0, 0),
         perfmon_getMetric(group, 0, 0) / perfmon_getResult(group, 0, 0), perfmon_getResult(group, 9, 0));
  perfmon_finalize();
}

static void mark(void) {
  LIKWID_MARKER_INIT;
#pragma omp parallel num_threads(2)
  {
    touch(1);
    LIKWID_MARKER_START("work");
    touch(omp_get_thread_num() == 0 ? 100 : 200);
    LIKWID_MARKER_STOP("work");
  }
  LIKWID_MARKER_SWITCH;
  double events[4];
  int room = 4;
  LIKWID_MARKER_GET("work", &room, events, NULL, NULL);
  printf("%s %d %g\n", perfmon_getGroupName(perfmon_getIdOfActiveGroup()), room, events[0]);
  LIKWID_MARKER_CLOSE;
  perfmon_readMarkerFile(getenv("LIKWID_FILEPATH"));
  printf("%d %s %d %g %g\n", perfmon_getNumberOfRegions(), perfmon_getTagOfRegion(1), perfmon_getCountOfRegion(1, 1),
         perfmon_getResultOfRegionThread(1, 0, 1), perfmon_getMetricOfRegionThread(1, 0, 1));
}

int main(int argc, char** argv) {
  if (argc > 2) {
    count(argv[2]);
  } else if (argc > 1 && strcmp(argv[1], "mark") == 0) {
    mark();
  } else {
    describe();
  }
  return 0;
}
