#include "regions/papi.hpp"

#include <fmt/chrono.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/core/error.hpp"
#include "base/io/output.hpp"
#include "base/text/text.hpp"
#include "kernel/event_traits.hpp"
#include "results/result_json.hpp"

namespace hodo::regions {
namespace {

/// Commas inside slashes or braces part no events.
std::vector<std::string> papi_names(std::string_view list) {
  std::vector<std::string> names;
  for (std::string_view piece : split(list, ",")) {
    for (const std::string_view mode : {"=delta", "=instant"}) {
      if (piece.ends_with(mode)) piece.remove_suffix(mode.size());
    }
    const auto count = [&](char sign) { return names.empty() ? 0 : std::ranges::count(names.back(), sign); };
    const bool goes_on = count('/') % 2 != 0 || count('{') > count('}');
    (goes_on ? names.back().append(",") : names.emplace_back()).append(piece);
  }
  return names;
}

/// A region's counts as PAPI names them: a preset that is a sum stands in place of its parts.
std::vector<std::pair<std::string_view, double>> papi_values(const results::Region& region) {
  std::vector<std::pair<std::string_view, double>> values;
  for (const results::Count& count : region.values.counts) {
    if (count.group.empty() && count.has_value()) values.emplace_back(count.event, count.amount.estimate);
  }
  for (const results::MetricValue& metric : region.values.metrics) {
    if (metric.name == metric.group && metric.value) values.emplace_back(metric.name, *metric.value);
  }
  return values;
}

void write_papi_keys(JsonWriter& json, const std::vector<results::Region>& regions) {
  const double cycles_per_ns = events::Machine::host().nominal_hz().value_or(0) / 1e9;
  std::map<int, std::vector<const results::Region*>> by_thread;
  std::map<std::string_view, double> events;
  for (const results::Region& region : regions) {
    by_thread[region.thread.value_or(0)].push_back(&region);
    for (const auto& value : papi_values(region)) events.insert(value);
  }
  json.begin_object("event_definitions");
  for (const auto& [name, unused] : events)
    json.begin_object(name).field("component", "perf_event").field("type", "delta").end();
  json.end().begin_object("threads");
  const auto write = [&](std::string_view name, auto value) {
    json.field(name, fmt::format("{:.0f}", static_cast<double>(value)));
  };
  for (std::size_t number = 0; const auto& [thread, rows] : by_thread) {
    json.begin_object(std::to_string(number++)).begin_object("regions");
    for (std::size_t index = 0; const results::Region* region : rows) {
      json.begin_object(std::to_string(index++)).field("name", region->name).field("parent_region_id", "-1");
      write("region_count", region->calls);
      if (cycles_per_ns != 0) write("cycles", static_cast<double>(region->time_ns) * cycles_per_ns);
      write("real_time_nsec", region->time_ns);
      for (const auto& [name, value] : papi_values(*region)) write(name, value);
      json.end();
    }
    json.end().end();
  }
  json.end();
}

}  // namespace

counting::EventSet papi_event_set(const events::Resolver& resolver, std::string_view list,
                                  const std::vector<std::string>& groups) {
  std::vector<std::string> names = papi_names(list);
  Ledger unknown;
  std::erase_if(names, [&](const std::string& name) {
    try {
      return resolver.resolve_list(name).empty();
    } catch (const Error& error) {
      unknown.add({"event-unknown",
                   "PAPI_EVENTS names '{subject}', which is left out: {detail}",
                   "see 'hodo list'",
                   {.subject = name, .detail = error.what()}});
      return true;
    }
  });
  counting::EventSet set = counting::make_event_set(resolver, names, groups);
  for (counting::SetEvent& event : set.events) {
    const bool has_modes = event.kind == events::EventKind::hardware || event.kind == events::EventKind::software;
    if (event.modes_chosen || !has_modes || (!event.group.empty() && std::ranges::count(names, event.group) == 0))
      continue;
    for (counting::Source& source : event.sources) {
      if (kernel::happens_only_in_kernel(source.attr) || kernel::is_clock(source.attr)) continue;
      source.attr.exclude_kernel = source.attr.exclude_hv = 1;
      event.modes_chosen = true;
    }
  }
  set.ledger.merge(unknown);
  return set;
}

void write_papi_output(const std::filesystem::path& folder, std::filesystem::file_time_type began,
                       const results::StatResult& result) {
  std::error_code failure;  // Another rank may be there first, and opening the file names any real failure.
  if (const auto written = std::filesystem::last_write_time(folder, failure); !failure && written < began) {
    const auto time = std::chrono::system_clock::to_time_t(std::chrono::file_clock::to_sys(written));
    const std::string kept = fmt::format("{}-{:%Y%m%d-%H%M%S}-{}", folder.string(), fmt::localtime(time), ::getpid());
    std::filesystem::rename(folder, kept, failure);
  }
  std::filesystem::create_directories(folder, failure);
  auto out = Output::open(
      folder / fmt::format("rank_{:06}.json", result.job.rank.value_or(static_cast<std::uint64_t>(::getpid()))));
  results::ResultJsonStream{out}.finish(result, [&](JsonWriter& json) { write_papi_keys(json, *result.regions); });
  out.commit();
}

}  // namespace hodo::regions
