// LIKWID's calls that read a file of regions.
#include "compat/likwid/marker_results.hpp"

#include <hodo-compat/likwid.h>

#include <algorithm>
#include <climits>
#include <map>

#include "results/result_json.hpp"

namespace hodo::likwid {
namespace {

struct MarkedRegion {
  std::string tag;
  int group = 0;
  std::vector<results::Region> threads;  ///< One that never entered it has no calls.
};

std::vector<MarkedRegion>& marked_regions() {
  static auto& regions = *new std::vector<MarkedRegion>;  // Exit handlers may still use it.
  return regions;
}

MarkedRegion& marked(int region) { return entry(marked_regions(), region, "region"); }
const results::Region& row_of(int region, int thread) { return entry(marked(region).threads, thread, "thread"); }
const Group& group_of(int region) { return entry(groups(), marked(region).group, "group"); }

}  // namespace

double count_in(const results::Region& region, const Group& group, const Group::Event& event) {
  if (region.calls == 0) return 0;
  for (const results::Count& count : region.values.counts) {
    if (count.event == event.typed && count.group == (group.is_custom() ? "" : group.name))
      return count.value().value_or(no_value);
  }
  return no_value;
}

}  // namespace hodo::likwid

using namespace hodo::likwid;

int perfmon_readMarkerFile(const char* path) {
  return or_else(-EINVAL, [&] {
    const auto rows =
        hodo::results::read_result(path != nullptr ? path : "").regions.value_or(std::vector<hodo::results::Region>{});
    std::map<std::optional<int>, std::size_t> places;
    for (const auto& row : rows) places[row.thread] = 0;
    for (std::size_t next = 0; auto& [thread, place] : places) place = next++;
    std::map<std::string, std::vector<hodo::results::Region>> by_tag;
    for (const auto& row : rows) by_tag.try_emplace(row.name, places.size()).first->second[places[row.thread]] = row;
    marked_regions().clear();
    for (const auto& [tag, threads] : by_tag) {
      for (int group = 0; group < std::ssize(groups()); ++group) marked_regions().push_back({tag, group, threads});
    }
    return marked_regions().size();
  });
}

void perfmon_destroyMarkerResults() { marked_regions().clear(); }

int perfmon_getNumberOfRegions() { return static_cast<int>(marked_regions().size()); }

int perfmon_getGroupOfRegion(int region) {
  return or_else(-EINVAL, [&] { return marked(region).group; });
}

char* perfmon_getTagOfRegion(int region) {
  return or_else<char*>(nullptr, [&] { return marked(region).tag.data(); });
}

int perfmon_getEventsOfRegion(int region) {
  return or_else(-EINVAL, [&] { return group_of(region).events.size(); });
}

int perfmon_getMetricsOfRegion(int region) {
  return or_else(-EINVAL, [&] { return group_of(region).metrics.size(); });
}

int perfmon_getThreadsOfRegion(int region) {
  return or_else(-EINVAL, [&] { return marked(region).threads.size(); });
}

int perfmon_getCpulistOfRegion(int region, int room, int* cpus) {
  const int count = std::min({perfmon_getThreadsOfRegion(region), room, perfmon_getNumberOfThreads()});
  std::copy_n(thread_cpus().begin(), std::max(count, 0), cpus);
  return count;
}

double perfmon_getTimeOfRegion(int region, int thread) {
  return or_else(no_value, [&] { return static_cast<double>(row_of(region, thread).time_ns) / 1e9; });
}

int perfmon_getCountOfRegion(int region, int thread) {
  return or_else(-EINVAL, [&] { return std::min<std::uint64_t>(row_of(region, thread).calls, INT_MAX); });
}

double perfmon_getResultOfRegionThread(int region, int event, int thread) {
  return or_else(no_value, [&] {
    return count_in(row_of(region, thread), group_of(region), entry(group_of(region).events, event, "event"));
  });
}

double perfmon_getMetricOfRegionThread(int region, int metric, int thread) {
  return or_else(no_value, [&] {
    auto metrics = row_of(region, thread).values.metrics;
    std::erase_if(metrics, [&](const auto& one) { return one.group != group_of(region).name; });
    return metrics.empty() ? no_value : entry(metrics, metric, "metric").value.value_or(no_value);
  });
}
