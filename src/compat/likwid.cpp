#include <hodo-compat/likwid-marker.h>
#include <hodo/regions.h>

#include <cerrno>

#include "regions/markers/compat_hooks.h"

void likwid_markerInit() { hodo_compat_prepare_thread(); }

void likwid_markerThreadInit() { hodo_compat_prepare_thread(); }

int likwid_markerRegisterRegion(const char* tag) {
  hodo_compat_prepare_region(tag);
  return 0;
}

int likwid_markerStartRegion(const char* tag) {
  hodo_region_begin(tag);
  return 0;
}

int likwid_markerStopRegion(const char* tag) { return hodo_region_end(tag, HODO_NO_ITEMS) == 0 ? 0 : -EFAULT; }

void likwid_markerGetRegion(const char* tag, int* nr_events, double* events, double* time, int* count) {
  const int filled = hodo_compat_totals(tag, events, nr_events != nullptr ? *nr_events : 0, time, count);
  if (nr_events != nullptr) *nr_events = filled;
}

int likwid_markerResetRegion(const char* tag) {
  hodo_compat_reset(tag);
  return 0;
}

void likwid_markerNextGroup() { hodo_compat_next_turn(); }

int likwid_markerWriteFile(const char* path) {
  if (path == nullptr) return -EINVAL;
  return hodo_compat_prepare_thread() == 0 || hodo_regions_write(path) == 0 ? 0 : -EIO;
}

void likwid_markerClose() { hodo_compat_release_counters(); }
