// LIKWID's markers, for C and Fortran.
#include <hodo-compat/likwid-marker.h>
#include <hodo/regions.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <climits>
#include <hodo/regions.hpp>
#include <memory>

#include "base/core/environment.hpp"
#include "base/io/output.hpp"
#include "base/text/text.hpp"
#include "compat/fortran_text.hpp"
#include "compat/likwid/marker_results.hpp"
#include "regions/markers/compat_hooks.h"
#include "results/result_json.hpp"

namespace hodo::likwid {
namespace {

constinit std::atomic<unsigned> switches = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local unsigned switches_followed = 0;
constinit std::atomic<bool> measures_itself = false;

void follow_switches() {
  const unsigned count = switches.load(std::memory_order_relaxed);
  if (std::exchange(switches_followed, count) != count) hodo_compat_follow_switches(count);
}

int obey_likwid_events() {
  const std::string_view text = environment_value("LIKWID_EVENTS");
  if (split(text, "|").empty() || hodo_compat_prepare_thread() != 0) return 0;
  regions::Options options;
  groups().clear();
  for (const std::string_view part : split(text, "|")) {
    const Group& group = groups().emplace_back(find_group(std::string{part}));
    std::string& list = group.is_custom() ? options.events : options.metrics;
    list.append(list.empty() ? "" : ",").append(part);
  }
  thread_cpus() = parse_number_list(environment_value("LIKWID_THREADS")).value_or(std::vector<int>{});
  regions::start(options);
  measures_itself = true;
  return 0;
}

std::string results_text() {
  const std::unique_ptr<char, decltype(&std::free)> text{hodo_compat_results(), &std::free};
  if (!text) throw Error{"cannot read the regions", hodo_error()};
  return text.get();
}

/// The calling thread's row of the results, which covers all turns.
results::Region own_row(std::string_view tag) {
  const auto rows = *results::parse_result(results_text(), "the regions").regions;
  const auto row =
      std::ranges::find_if(rows, [&](const auto& one) { return one.name == tag && one.thread == ::gettid(); });
  return row != rows.end() ? *row : results::Region{};
}

std::vector<double> counts_for_program(const results::Region& row) {
  std::vector<double> counts;
  if (measures_itself) {
    // Several groups may share a turn, and the program expects the events of the active one alone.
    const Group& group = entry(groups(), active_marker_group(), "group");
    for (const Group::Event& event : group.events) counts.push_back(count_in(row, group, event));
    return counts;
  }
  for (const results::Count& count : row.values.counts)
    counts.push_back(count.value().value_or(count.status == results::Status::unsupported ? 0 : no_value));
  return counts;
}

int totals_of_all_turns(std::string_view tag, double* events, int room, double* time, int* calls) {
  const results::Region row = own_row(tag);
  if (time != nullptr) *time = static_cast<double>(row.time_ns) / 1e9;
  if (calls != nullptr) *calls = static_cast<int>(std::min<std::uint64_t>(row.calls, INT_MAX));
  const std::vector<double> counts = counts_for_program(row);
  const int filled = std::clamp(room, 0, static_cast<int>(counts.size()));
  std::copy_n(counts.begin(), filled, events);
  return filled;
}

}  // namespace

int active_marker_group() {
  return measures_itself && !groups().empty() ? static_cast<int>(switches % groups().size()) : -1;
}

}  // namespace hodo::likwid

using namespace hodo::likwid;

void likwid_markerInit() {
  or_else(0, obey_likwid_events);
  hodo_compat_prepare_thread();
}

void likwid_markerThreadInit() { hodo_compat_prepare_thread(); }

int likwid_markerRegisterRegion(const char* tag) {
  hodo_compat_prepare_region(tag);
  return 0;
}

int likwid_markerStartRegion(const char* tag) {
  follow_switches();
  hodo_region_begin(tag);
  return 0;
}

int likwid_markerStopRegion(const char* tag) { return hodo_region_end(tag, HODO_NO_ITEMS) == 0 ? 0 : -EFAULT; }

void likwid_markerGetRegion(const char* tag, int* nr_events, double* events, double* time, int* count) {
  follow_switches();
  const int room = nr_events != nullptr && events != nullptr ? *nr_events : 0;
  int filled = hodo_compat_totals(tag, events, room, time, count);
  if (measures_itself || filled < 0)
    filled = or_else(0, [&] { return totals_of_all_turns(tag != nullptr ? tag : "", events, room, time, count); });
  if (nr_events != nullptr) *nr_events = filled;
}

int likwid_markerResetRegion(const char* tag) {
  hodo_compat_reset(tag);
  return 0;
}

void likwid_markerNextGroup() {
  // Where every thread calls it, the first has switched for all.
  unsigned expected = switches_followed;
  switches.compare_exchange_strong(expected, expected + 1);
  follow_switches();
}

int likwid_markerWriteFile(const char* path) {
  if (path == nullptr) return -EINVAL;
  return hodo_compat_prepare_thread() == 0 || hodo_regions_write(path) == 0 ? 0 : -EIO;
}

void likwid_markerClose() {
  const std::string_view path = hodo::environment_value("LIKWID_FILEPATH");
  or_else(0, [&] {
    if (!measures_itself || path.empty()) return 0;
    auto out = hodo::Output::open(std::string{path});
    out.write(results_text());
    out.commit();
    return 0;
  });
  hodo_compat_release_counters();
}

using hodo::compat::FortranText;

HODO_FORTRAN likwid_markerinit_() { likwid_markerInit(); }
HODO_FORTRAN likwid_markerthreadinit_() { likwid_markerThreadInit(); }
HODO_FORTRAN likwid_markernextgroup_() { likwid_markerNextGroup(); }
HODO_FORTRAN likwid_markerclose_() { likwid_markerClose(); }
HODO_FORTRAN likwid_markerregisterregion_(const char* tag, size_t size) {
  likwid_markerRegisterRegion(FortranText{tag, size}.c_str());
}
HODO_FORTRAN likwid_markerstartregion_(const char* tag, size_t size) {
  likwid_markerStartRegion(FortranText{tag, size}.c_str());
}
HODO_FORTRAN likwid_markerstopregion_(const char* tag, size_t size) {
  likwid_markerStopRegion(FortranText{tag, size}.c_str());
}
HODO_FORTRAN likwid_markerresetregion_(const char* tag, size_t size) {
  likwid_markerResetRegion(FortranText{tag, size}.c_str());
}
HODO_FORTRAN likwid_markergetregion_(const char* tag, int* nr_events, double* events, double* time, int* count,
                                     size_t size) {
  likwid_markerGetRegion(FortranText{tag, size}.c_str(), nr_events, events, time, count);
}
