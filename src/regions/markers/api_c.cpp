// The C interface of <hodo/regions.h>, on top of the C++ one.

#include <algorithm>
#include <cmath>
#include <hodo/regions.hpp>
#include <string>
#include <vector>

#include "base/core/c_interface.hpp"

namespace hodo::regions {
namespace {

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

std::chrono::nanoseconds nanoseconds_of(std::uint64_t count) {
  return std::chrono::nanoseconds{std::min<std::uint64_t>(count, INT64_MAX)};
}

/// Owns all that the C structures point to.
class OwnedResults : public hodo_regions_results {
 public:
  explicit OwnedResults(Results results) : hodo_regions_results{}, results_{std::move(results)} {
    for (const Row& row : results_.rows) add(row);
    warnings_ = c_warnings(results_.warnings);
    static_cast<hodo_regions_results&>(*this) = {rows_.size(), warnings_.size(), rows_.data(), warnings_.data()};
  }

 private:
  void add(const Row& row) {
    auto& counts = counts_.emplace_back();
    for (const EventTotal& count : row.counts) {
      counts.push_back({count.event.c_str(), count.status.c_str(), count.unit.c_str(), count.value.value_or(NAN),
                        count.exclusive.value_or(NAN), count.per_call.value_or(NAN), count.per_item.value_or(NAN)});
    }
    auto& metrics = metrics_.emplace_back();
    for (const MetricTotal& metric : row.metrics)
      metrics.push_back({metric.name.c_str(), metric.unit.c_str(), metric.value.value_or(NAN)});
    const Spread spread = row.time_spread_ns.value_or(Spread{});
    rows_.push_back({row.name.c_str(), row.thread, row.calls, row.items, row.time_ns, row.exclusive_time_ns,
                     row.idle_calls, row.idle_time_ns, spread.p50, spread.p99, spread.max, counts.size(),
                     metrics.size(), counts.data(), metrics.data()});
  }

  Results results_;
  std::vector<hodo_region_row> rows_;
  std::vector<std::vector<hodo_region_count>> counts_;
  std::vector<std::vector<hodo_region_metric>> metrics_;
  std::vector<hodo_warning> warnings_;
};

}  // namespace
}  // namespace hodo::regions

int hodo_regions_start_sized(const hodo_regions_options* options, size_t options_size) {
  using namespace hodo::regions;
  return hodo::c_status([&] {
    if (options == nullptr) return start();
    const hodo_regions_options given = hodo::c_options(options, 1, options_size, "options").front();
    start({text_or_empty(given.events), text_or_empty(given.metrics), text_or_empty(given.threads),
           nanoseconds_of(given.turn_ns), nanoseconds_of(given.timeout_ns), given.split_idle != 0,
           given.always_read != 0});
  });
}

void hodo_regions_stop() { hodo::regions::stop(); }

int hodo_regions_clear() { return hodo::c_status(hodo::regions::clear); }

int hodo_regions_allow_control() { return hodo::c_status(hodo::regions::allow_control); }

int hodo_regions_write(const char* path) {
  return hodo::c_status([&] { hodo::regions::write(hodo::not_null(path, "path")); });
}

hodo_regions_results* hodo_regions_read() {
  return hodo::c_pointer([] { return new hodo::regions::OwnedResults{hodo::regions::results()}; });
}

void hodo_regions_free(hodo_regions_results* results) {
  delete static_cast<const hodo::regions::OwnedResults*>(results);
}
