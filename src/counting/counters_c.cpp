#include <hodo/counters.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <hodo/counters.hpp>

struct hodo_counters {
  hodo::Counters counters;
};

namespace hodo::counting {
namespace {

std::string& latest_c_error() {
  thread_local std::string message;
  return message;
}

/// Runs `action`, and turns what it throws into a negative number.
template <class Action>
int guarded(Action action) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(action())>) {
      action();
      return 0;
    } else {
      return static_cast<int>(action());
    }
  } catch (const Error& error) {
    latest_c_error() = error.what() + (error.remedy().empty() ? "" : "; " + error.remedy());
  } catch (const std::bad_alloc&) {
    latest_c_error() = "out of memory";
    return -ENOMEM;
  } catch (const std::exception& error) {
    latest_c_error() = error.what();
  }
  return -EINVAL;
}

template <class Pointee>
Pointee* not_null(Pointee* pointer) {
  if (pointer == nullptr) throw Error{"bad argument", "it is NULL"};
  return pointer;
}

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
    for (const Warning& warning : source.warnings) {
      warning_views.push_back({warning.code.c_str(), warning.message.c_str(), warning.remedy.c_str()});
    }
    static_cast<hodo_measurement&>(*this) = {source.time_ns,      count_views.size(),  count_views.data(),
                                             metric_views.size(), metric_views.data(), warning_views.size(),
                                             warning_views.data()};
  }

  Measurement source;
  std::vector<hodo_count> count_views;
  std::vector<hodo_metric> metric_views;
  std::vector<hodo_count_warning> warning_views;
};

const hodo_measurement* measurement_of(const hodo_counters* handle, decltype(&Counters::last) which, int set, int id) {
  const hodo_measurement* result = nullptr;
  guarded([&] {
    result = new OwnedMeasurement{
        (not_null(handle)->counters.*which)(set, id == HODO_ALL ? std::nullopt : std::optional{id})};
  });
  return result;
}

}  // namespace
}  // namespace hodo::counting

using hodo::Counters;
using hodo::counting::guarded;
using hodo::counting::measurement_of;
using hodo::counting::not_null;

const char* hodo_counters_error() { return hodo::counting::latest_c_error().c_str(); }

hodo_counters* hodo_counters_new(hodo_scope scope, const int* ids, size_t id_count) {
  hodo_counters* result = nullptr;
  guarded([&] {
    std::vector<int> chosen;
    if (id_count > 0) chosen.assign(not_null(ids), ids + id_count);
    result = new hodo_counters{Counters{static_cast<Counters::Scope>(scope), std::move(chosen)}};
  });
  return result;
}

void hodo_counters_free(hodo_counters* counters) { delete counters; }

int hodo_counters_add_events(hodo_counters* counters, const char* list) {
  return guarded([&] { return not_null(counters)->counters.add_events(not_null(list)); });
}

int hodo_counters_add_group(hodo_counters* counters, const char* name_or_path) {
  return guarded([&] { return not_null(counters)->counters.add_group(not_null(name_or_path)); });
}

int hodo_counters_setup(hodo_counters* counters, int set) {
  return guarded([&] { not_null(counters)->counters.setup(set); });
}

int hodo_counters_start(hodo_counters* counters) {
  return guarded([&] { not_null(counters)->counters.start(); });
}

int hodo_counters_read(hodo_counters* counters) {
  return guarded([&] { not_null(counters)->counters.read(); });
}

int hodo_counters_stop(hodo_counters* counters) {
  return guarded([&] { not_null(counters)->counters.stop(); });
}

int hodo_counters_switch_to(hodo_counters* counters, int set) {
  return guarded([&] { not_null(counters)->counters.switch_to(set); });
}

int hodo_counters_rotate_every(hodo_counters* counters, uint64_t period_ns) {
  return guarded([&] { not_null(counters)->counters.rotate_every(std::chrono::nanoseconds{period_ns}); });
}

int hodo_counters_state(const hodo_counters* counters, int set) {
  return guarded([&] { return not_null(counters)->counters.state(set); });
}

int hodo_counters_active_set(const hodo_counters* counters) {
  return guarded([&] {
    const auto active = not_null(counters)->counters.active_set();
    if (!active) throw hodo::Error{"no set is active", "", "call hodo_counters_setup()"};
    return *active;
  });
}

int hodo_counters_ids(const hodo_counters* counters, int* ids, size_t capacity) {
  return guarded([&] {
    const std::vector<int> all = not_null(counters)->counters.ids();
    if (capacity > 0) std::copy_n(all.begin(), std::min(capacity, all.size()), not_null(ids));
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
  return counters != nullptr && counters->counters.peek({values, capacity});
}
