// Regions: what a named piece of code costs, per thread, per call and per item.
//
//   void parse(std::span<Packet> batch) {
//     HODO_REGION("parse", batch.size());  // Measures to the end of the scope; the item count is optional.
//   }
//
//   HODO_NAMED_REGION(poll, "poll");  // The same, with a variable, for when the count is known only at the end.
//   poll.set_items(receive());
//
// Markers do nothing until `hodo stat --regions`, `hodo regions start`, HODO_REGIONS=1 or `start` below measures the
// program. They never throw, and may be used on any thread, but not in a signal handler. With HODO_DISABLE defined the
// macros compile to nothing, and their arguments are not evaluated.
#pragma once

#include <hodo/regions.h>

#include <chrono>
#include <cstdint>
#include <hodo/error.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hodo {

#ifdef HODO_DISABLE
inline namespace disabled {

class Region {
 public:
  explicit Region(std::string_view = {}, std::uint64_t = 0) noexcept {}
  void set_items(std::uint64_t) noexcept {}
  void add_items(std::uint64_t) noexcept {}
  void end() noexcept {}
};

struct [[maybe_unused]] RegionPause {};

}  // namespace disabled

#define HODO_NAMED_REGION(variable, ...) \
  HODO_REGION(__VA_ARGS__);              \
  [[maybe_unused]] ::hodo::Region variable

#else

/// One call of a region, from construction to destruction on the same thread. The macros are cheaper than this
/// constructor when the name is a literal.
class Region {
 public:
  HODO_DETAIL_INLINE explicit Region(std::string_view name, std::uint64_t items = HODO_NO_ITEMS) noexcept
      : Region{false, nullptr, name, items} {}
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  HODO_DETAIL_INLINE ~Region() {
    if (HODO_DETAIL_RARELY(id_)) hodo_detail_leave(id_, items_);
  }

  void set_items(std::uint64_t items) noexcept { items_ = items; }
  void add_items(std::uint64_t items) noexcept { items_ = (items_ == HODO_NO_ITEMS ? 0 : items_) + items; }
  /// Ends the call before the scope does.
  void end() noexcept {
    if (id_ != 0) hodo_detail_leave(id_, items_);
    id_ = 0;
  }

  // These two serve the macros, and are no part of the interface.
  HODO_DETAIL_INLINE Region(bool is_literal, std::uint32_t* site, const char* name, std::uint64_t items) noexcept
      : items_{items} {
    void* const gate = HODO_DETAIL_GATE();
    if (!HODO_DETAIL_RARELY(gate)) return;
    id_ = is_literal ? hodo_detail_enter(gate, site, name) : hodo_detail_enter_text(name, SIZE_MAX);
  }
  HODO_DETAIL_INLINE Region(bool, std::uint32_t*, std::string_view name, std::uint64_t items) noexcept : items_{items} {
    if (HODO_DETAIL_RARELY(HODO_DETAIL_GATE())) id_ = hodo_detail_enter_text(name.data(), name.size());
  }

 private:
  std::uint32_t id_ = 0;
  std::uint64_t items_;
};

/// While it lives, nothing is charged to the regions that the thread had open.
class RegionPause {
 public:
  RegionPause() noexcept { hodo_regions_pause(); }
  RegionPause(const RegionPause&) = delete;
  RegionPause& operator=(const RegionPause&) = delete;
  ~RegionPause() { hodo_regions_resume(); }
};

/// HODO_REGION(name[, items]) and HODO_NAMED_REGION(variable, name[, items])
#define HODO_REGION(...) HODO_NAMED_REGION(HODO_DETAIL_JOIN(hodo_region_, __COUNTER__), __VA_ARGS__)
#define HODO_NAMED_REGION(variable, ...) HODO_DETAIL_REGION(variable, __VA_ARGS__, HODO_NO_ITEMS, 0)
#define HODO_DETAIL_REGION(variable, name, items, ...)                                             \
  static std::uint32_t HODO_DETAIL_JOIN(variable, _site_);                                         \
  ::hodo::Region variable(HODO_DETAIL_IS_LITERAL(name), &HODO_DETAIL_JOIN(variable, _site_), name, \
                          HODO_DETAIL_ITEMS(items))

#endif

namespace regions {

/// What to measure.
struct Options {
  std::string events;   ///< As for `hodo stat -e`. With no events and no metrics, a default set is counted.
  std::string metrics;  ///< As for `hodo stat -M`.
  std::string threads;  ///< Numbers, in order of first marker, and name patterns: "0,2-3,worker*". Empty is all.
  std::chrono::nanoseconds turn{};     ///< How long each set of events is counted when they do not all fit; 0 is 10 ms.
  std::chrono::nanoseconds timeout{};  ///< Measuring stops by itself after this long; 0 is never.
  bool split_idle = false;             ///< Keeps calls with zero items apart.
  bool always_read = false;  ///< Makes markers read counters by system call, so that page faults cost nothing extra.
};

/// A value per call. The percentiles are within about 3%; the maximum is exact.
struct Spread {
  std::uint64_t p50 = 0;
  std::uint64_t p99 = 0;
  std::uint64_t max = 0;
};

/// One event in one region.
struct EventTotal {
  std::string event;
  std::string status;  ///< "counted", "estimated", "not-scheduled" or "unsupported".
  std::string unit;
  std::optional<double> value;      ///< With the regions nested in this one.
  std::optional<double> exclusive;  ///< Without them.
  std::optional<double> per_call;
  std::optional<double> per_item;
  std::optional<Spread> spread;
};

struct MetricTotal {
  std::string name;
  std::string unit;
  std::optional<double> value;
};

/// One region on one thread.
struct Row {
  std::string name;
  std::int32_t thread = 0;  ///< The kernel's thread id.
  std::string thread_name;
  std::uint64_t calls = 0;
  std::uint64_t items = 0;
  std::uint64_t time_ns = 0;
  std::uint64_t exclusive_time_ns = 0;
  std::uint64_t idle_calls = 0;  ///< With `split_idle`, those that handled zero items. They are in no other figure.
  std::uint64_t idle_time_ns = 0;
  std::optional<Spread> time_spread_ns;
  std::vector<EventTotal> counts;
  std::vector<MetricTotal> metrics;
};

struct Results {
  std::vector<Row> rows;
  std::optional<double> empty_region_ns;  ///< What one pair of markers costs.
  std::vector<Warning> warnings;
};

/// Starts to measure the regions of every selected thread; each takes it up at its next marker. After `stop`, the same
/// options add to the earlier results, and others replace them. Throws an Error for bad options. Under
/// `hodo stat --regions` that command's settings hold, and `start`, `stop` and `clear` do nothing.
HODO_API void start(const Options& options = {});
/// Calls that are still open are left out.
HODO_API void stop() noexcept;
/// Drops the results so far. If measuring, it goes on.
HODO_API void clear();
/// This process's results so far; none if it was never measured. May be called at any time, from any thread.
[[nodiscard]] HODO_API Results results();
/// Writes the results: JSON if `path` ends in ".json", CSV for ".csv", otherwise a table. "-" is standard output.
HODO_API void write(const std::string& path);

/// Lets `hodo regions` control this process when run by the same user or by root. It starts one thread, which sleeps
/// on a local socket. Setting HODO_REGIONS_CONTROL=1 does the same.
HODO_API void allow_control();

}  // namespace regions
}  // namespace hodo
