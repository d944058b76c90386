/* LIKWID's marker interface, measured by Hodoscope. Run the program under 'hodo stat --regions'.
 *
 * As with LIKWID, the macros expand to nothing unless LIKWID_PERFMON is defined. 'pkg-config --cflags hodo-compat'
 * defines it. */
#ifndef HODO_COMPAT_LIKWID_MARKER_H
#define HODO_COMPAT_LIKWID_MARKER_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Both open the calling thread's counters now rather than at its first region. Neither is required, unless the program
 * measures itself: the first then counts the groups of LIKWID_EVENTS. */
void likwid_markerInit(void);
void likwid_markerThreadInit(void);
/* Makes the region's first call on this thread as cheap as any other. */
int likwid_markerRegisterRegion(const char* tag);
int likwid_markerStartRegion(const char* tag);
/* Gives -EFAULT if the thread has no such region open. */
int likwid_markerStopRegion(const char* tag);
/* The calling thread's totals. `nr_events` gives the room in `events`, and receives how many were filled. */
void likwid_markerGetRegion(const char* tag, int* nr_events, double* events, double* time, int* count);
int likwid_markerResetRegion(const char* tag);
/* Moves every thread, at its next marker, on to the next set of events, if they did not all fit at once. */
void likwid_markerNextGroup(void);
/* Writes the results in Hodoscope's formats: JSON if `path` ends in ".json", CSV for ".csv", otherwise a table. */
int likwid_markerWriteFile(const char* path);
/* Gives back the calling thread's counters. The results are safe without it, but for LIKWID_FILEPATH, which it writes.
 */
void likwid_markerClose(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#if defined(LIKWID_PERFMON) && !defined(HODO_DISABLE)
#define LIKWID_MARKER_INIT likwid_markerInit()
#define LIKWID_MARKER_THREADINIT likwid_markerThreadInit()
#define LIKWID_MARKER_REGISTER(tag) likwid_markerRegisterRegion(tag)
#define LIKWID_MARKER_START(tag) likwid_markerStartRegion(tag)
#define LIKWID_MARKER_STOP(tag) likwid_markerStopRegion(tag)
#define LIKWID_MARKER_GET(tag, nevents, events, time, count) likwid_markerGetRegion(tag, nevents, events, time, count)
#define LIKWID_MARKER_RESET(tag) likwid_markerResetRegion(tag)
#define LIKWID_MARKER_SWITCH likwid_markerNextGroup()
#define LIKWID_MARKER_WRITE_FILE(path) likwid_markerWriteFile(path)
#define LIKWID_MARKER_CLOSE likwid_markerClose()
#else
#define LIKWID_MARKER_INIT
#define LIKWID_MARKER_THREADINIT
#define LIKWID_MARKER_REGISTER(tag)
#define LIKWID_MARKER_START(tag)
#define LIKWID_MARKER_STOP(tag)
#define LIKWID_MARKER_GET(tag, nevents, events, time, count)
#define LIKWID_MARKER_RESET(tag)
#define LIKWID_MARKER_SWITCH
#define LIKWID_MARKER_WRITE_FILE(path)
#define LIKWID_MARKER_CLOSE
#endif

#endif
