/* LIKWID 5.2's calls for counting, topology, affinity and time, served by Hodoscope. Its structures are those of
 * LIKWID's binaries. docs/papi-and-likwid.md says what is left out. */
#ifndef HODO_COMPAT_LIKWID_H
#define HODO_COMPAT_LIKWID_H

/* Programs count on getting these with it. */
#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "likwid-marker.h"

#define DEBUGLEV_ONLY_ERROR 0
#define DEBUGLEV_INFO 1
#define DEBUGLEV_DETAIL 2
#define DEBUGLEV_DEVELOP 3

#ifdef __cplusplus
extern "C" {
#endif

#ifndef BSTRLIB_INCLUDE
typedef struct tagbstring {
  int mlen, slen;
  unsigned char* data;
}* bstring;
#define bdata(text) ((char*)(text)->data)
#define blength(text) ((text)->slen)
#endif

typedef enum { ACCESSMODE_PERF = -1, ACCESSMODE_DIRECT, ACCESSMODE_DAEMON } AccessMode;
typedef enum { NOCACHE, DATACACHE, INSTRUCTIONCACHE, UNIFIEDCACHE, ITLB, DTLB } CacheType;

typedef struct {
  uint32_t family, model, stepping, vendor, part;
  uint64_t clock;
  int turbo;
  char *osname, *name, *short_name, *features;
  int isIntel;
  char architecture[20];
  int supportUncore, supportClientmem;
  uint64_t featureFlags;
  uint32_t perf_version, perf_num_ctr, perf_width_ctr, perf_num_fixed_ctr;
} CpuInfo, *CpuInfo_t;
/* `apicId` is Linux's number for the CPU, and `threadId` its place in its core. */
typedef struct {
  uint32_t threadId, coreId, packageId, apicId, dieId, inCpuSet;
} HWThread;
typedef struct {
  uint32_t level;
  CacheType type;
  uint32_t associativity, sets, lineSize, size, threads, inclusive;
} CacheLevel;
typedef struct {
  uint32_t numHWThreads, activeHWThreads, numSockets, numDies, numCoresPerSocket, numThreadsPerCore, numCacheLevels;
  HWThread* threadPool;
  CacheLevel* cacheLevels;
  struct treeNode* topologyTree; /* Null. */
} CpuTopology, *CpuTopology_t;

typedef struct {
  uint32_t id;
  uint64_t totalMemory, freeMemory; /* In KiB. */
  uint32_t numberOfProcessors, *processors, numberOfDistances, *distances;
} NumaNode;
typedef struct {
  uint32_t numberOfNodes;
  NumaNode* nodes;
} NumaTopology, *NumaTopology_t;

typedef struct {
  bstring tag;
  uint32_t numberOfProcessors, numberOfCores;
  int* processorList;
} AffinityDomain;
typedef struct {
  uint32_t numberOfSocketDomains, numberOfNumaDomains, numberOfProcessorsPerSocket, numberOfCacheDomains;
  uint32_t numberOfCoresPerCache, numberOfProcessorsPerCache, numberOfAffinityDomains;
  AffinityDomain* domains; /* N, then S0 and the other sockets, C0 for last-level caches, and M0 for memory nodes. */
} AffinityDomains, *AffinityDomains_t;

typedef union {
  uint64_t int64;
  struct {
    uint32_t lo, hi;
  } int32;
} TscCounter;
typedef struct {
  TscCounter start, stop;
} TimerData;

#pragma GCC visibility push(default)

/* Any of the three "init" calls fills all of these, which then last as long as the process. */
extern CpuInfo cpuid_info;
extern CpuTopology cpuid_topology;
extern NumaTopology numa_info;
int topology_init(void);
int numa_init(void);
void affinity_init(void);
void topology_finalize(void);
void numa_finalize(void);
void affinity_finalize(void);
CpuInfo_t get_cpuInfo(void);
CpuTopology_t get_cpuTopology(void);
NumaTopology_t get_numaTopology(void);
AffinityDomains_t get_affinityDomains(void);
int likwid_getNumberOfNodes(void);

/* These two give 1 for success. As in LIKWID, all that pin move only the calling thread. */
int likwid_pinThread(int cpu);
int likwid_pinProcess(int cpu);
int likwid_getProcessorId(void);
void affinity_pinThread(int cpu);
void affinity_pinProcess(int cpu);
void affinity_pinProcesses(int count, const int* cpus);
int affinity_threadGetProcessorId(void);
int affinity_processGetProcessorId(void);
void numa_setInterleaved(const int* cpus, int count);
void numa_setMembind(const int* cpus, int count);
void numa_membind(void* memory, size_t size, int node);
/* These give how many numbers they filled in. The first takes what --pin-threads does. */
int cpustr_to_cpulist(const char* text, int* cpus, int room);
int nodestr_to_nodelist(const char* text, int* nodes, int room);
int sockstr_to_socklist(const char* text, int* sockets, int room);

void timer_init(void);
void timer_finalize(void);
void timer_start(TimerData* timer);
void timer_stop(TimerData* timer);
void timer_reset(TimerData* timer);
/* In seconds, and in cycles of the CPU's steady timer. */
double timer_print(const TimerData* timer);
uint64_t timer_printCycles(const TimerData* timer);
uint64_t timer_getCpuClock(void);
uint64_t timer_getCpuClockCurrent(int cpu);
uint64_t timer_getCycleClock(void);
uint64_t timer_getBaseline(void);
int timer_sleep(unsigned long microseconds);

/* The kernel gives access to the counters, so these have nothing to do. */
void HPMmode(int mode);
int HPMinit(void);
int HPMaddThread(int cpu);
void HPMfinalize(void);

/* These count whole CPUs, which needs privilege. A `thread` is a place in `cpus`. A failure is explained on standard
 * error, and gives a negative number, a null name, or NaN for a value. */
int perfmon_init(int count, const int* cpus);
void perfmon_finalize(void);
/* Above DEBUGLEV_ONLY_ERROR, stopping prints the warnings of the result. */
void perfmon_setVerbosity(int level);
/* A group's name, or a list of events. Gives the group's number. */
int perfmon_addEventSet(const char* events);
int perfmon_setupCounters(int group);
int perfmon_startCounters(void);
int perfmon_stopCounters(void);
int perfmon_switchActiveGroup(int group);
/* All of these read every CPU. */
int perfmon_readCounters(void);
int perfmon_readCountersCpu(int cpu);
int perfmon_readGroupCounters(int group);
int perfmon_readGroupThreadCounters(int group, int thread);
double perfmon_getResult(int group, int event, int thread);
double perfmon_getLastResult(int group, int event, int thread);
double perfmon_getMetric(int group, int metric, int thread);
double perfmon_getLastMetric(int group, int metric, int thread);
double perfmon_getTimeOfGroup(int group);
double perfmon_getLastTimeOfGroup(int group);
int perfmon_getIdOfActiveGroup(void);
int perfmon_getNumberOfThreads(void);
int perfmon_getNumberOfGroups(void);
int perfmon_getNumberOfEvents(int group);
int perfmon_getNumberOfMetrics(int group);
char* perfmon_getGroupName(int group);
char* perfmon_getGroupInfoShort(int group);
char* perfmon_getGroupInfoLong(int group);
char* perfmon_getEventName(int group, int event);
char* perfmon_getCounterName(int group, int event);
char* perfmon_getMetricName(int group, int metric);
int perfmon_getGroups(char*** names, char*** summaries, char*** explanations);
void perfmon_returnGroups(int count, char** names, char** summaries, char** explanations);

/* Reads what likwid_markerClose wrote. There is a `region` for each name and group; threads are in order of their ids.
 */
int perfmon_readMarkerFile(const char* path);
void perfmon_destroyMarkerResults(void);
int perfmon_getNumberOfRegions(void);
int perfmon_getGroupOfRegion(int region);
char* perfmon_getTagOfRegion(int region);
int perfmon_getEventsOfRegion(int region);
int perfmon_getMetricsOfRegion(int region);
int perfmon_getThreadsOfRegion(int region);
int perfmon_getCpulistOfRegion(int region, int room, int* cpus);
double perfmon_getTimeOfRegion(int region, int thread);
int perfmon_getCountOfRegion(int region, int thread);
double perfmon_getResultOfRegionThread(int region, int event, int thread);
double perfmon_getMetricOfRegionThread(int region, int metric, int thread);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
