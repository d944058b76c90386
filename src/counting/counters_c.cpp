#include <hodo/counters.h>

#include <algorithm>
#include <cmath>
#include <hodo/counters.hpp>
#include <vector>

#include "base/core/c_interface.hpp"

struct hodo_counters {
  hodo::Counters counters;
};

namespace hodo::counting {
namespace {

/// The C view, with what it points to.
struct OwnedMeasurement : hodo_measurement {
  explicit OwnedMeasurement(Measurement from) : hodo_measurement{}, source{std::move(from)} {
    for (const EventCount& count : source.counts) {
      count_views.push_back({count.event.c_str(), static_cast<hodo_count_status>(count.status), count.value, count.raw,
                             count.time_enabled_ns, count.time_running_ns, count.coverage, count.scale,
                             count.unit.c_str(), count.reason.c_str()});
    }
    for (const MetricResult& metric : source.metrics) {
      metric_views.push_back({metric.name.c_str(), metric.value.value_or(NAN), metric.coverage, metric.out_of_range,
                              metric.unit.c_str(), metric.reason.c_str()});
    }
    warning_views = c_warnings(source.warnings);
    static_cast<hodo_measurement&>(*this) = {source.time_ns,      count_views.size(),  count_views.data(),
                                             metric_views.size(), metric_views.data(), warning_views.size(),
                                             warning_views.data()};
  }

  Measurement source;
  std::vector<hodo_count> count_views;
  std::vector<hodo_metric> metric_views;
  std::vector<hodo_warning> warning_views;
};

const hodo_measurement* measurement_of(const hodo_counters* handle, decltype(&Counters::last) which, int set, int id) {
  return c_pointer([&] {
    return new OwnedMeasurement{
        (not_null(handle, "counters")->counters.*which)(set, id == HODO_ALL ? std::nullopt : std::optional{id})};
  });
}

}  // namespace
}  // namespace hodo::counting

using hodo::c_status;
using hodo::Counters;
using hodo::not_null;
using hodo::counting::measurement_of;

hodo_counters* hodo_counters_new(hodo_scope scope, const int* ids, size_t id_count) {
  return hodo::c_pointer([&] {
    std::vector<int> chosen;
    if (id_count > 0) chosen.assign(not_null(ids, "ids"), ids + id_count);
    return new hodo_counters{Counters{static_cast<Counters::Scope>(scope), std::move(chosen)}};
  });
}

void hodo_counters_free(hodo_counters* counters) { delete counters; }

int hodo_counters_add_events(hodo_counters* counters, const char* list) {
  return c_status([&] { return not_null(counters, "counters")->counters.add_events(not_null(list, "list")); });
}

int hodo_counters_add_group(hodo_counters* counters, const char* name_or_path) {
  return c_status(
      [&] { return not_null(counters, "counters")->counters.add_group(not_null(name_or_path, "name_or_path")); });
}

int hodo_counters_setup(hodo_counters* counters, int set) {
  return c_status([&] { not_null(counters, "counters")->counters.setup(set); });
}

int hodo_counters_start(hodo_counters* counters) {
  return c_status([&] { not_null(counters, "counters")->counters.start(); });
}

int hodo_counters_read(hodo_counters* counters) {
  return c_status([&] { not_null(counters, "counters")->counters.read(); });
}

int hodo_counters_stop(hodo_counters* counters) {
  return c_status([&] { not_null(counters, "counters")->counters.stop(); });
}

int hodo_counters_switch_to(hodo_counters* counters, int set) {
  return c_status([&] { not_null(counters, "counters")->counters.switch_to(set); });
}

int hodo_counters_rotate_every(hodo_counters* counters, uint64_t period_ns) {
  return c_status([&] { not_null(counters, "counters")->counters.rotate_every(std::chrono::nanoseconds{period_ns}); });
}

int hodo_counters_state(const hodo_counters* counters, int set) {
  return c_status([&] { return not_null(counters, "counters")->counters.state(set); });
}

int hodo_counters_active_set(const hodo_counters* counters) {
  return c_status([&] {
    const auto active = not_null(counters, "counters")->counters.active_set();
    if (!active) throw hodo::Error{"no set is active", "", "call hodo_counters_setup()"};
    return *active;
  });
}

int hodo_counters_ids(const hodo_counters* counters, int* ids, size_t capacity) {
  return c_status([&] {
    const std::vector<int> all = not_null(counters, "counters")->counters.ids();
    if (capacity > 0) std::copy_n(all.begin(), std::min(capacity, all.size()), not_null(ids, "ids"));
    return all.size();
  });
}

const hodo_measurement* hodo_counters_last(const hodo_counters* counters, int set, int id) {
  return measurement_of(counters, &Counters::last, set, id);
}

const hodo_measurement* hodo_counters_total(const hodo_counters* counters, int set, int id) {
  return measurement_of(counters, &Counters::total, set, id);
}

void hodo_measurement_free(const hodo_measurement* measurement) {
  delete static_cast<const hodo::counting::OwnedMeasurement*>(measurement);
}

int hodo_counters_peek(const hodo_counters* counters, uint64_t* values, size_t capacity) {
  return counters != nullptr && values != nullptr && counters->counters.peek({values, capacity});
}
