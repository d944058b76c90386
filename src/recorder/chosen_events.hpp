#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "events/resolver.hpp"
#include "recorder/event_plan.hpp"

namespace hodo::recorder {

/// One item of an event list, with where it came from.
struct ChosenGroup {
  events::EventGroup group;
  std::string filter{};
  std::size_t set = 0;
};

/// Primes. At a round rate the samples keep step with the kernel's tick, and so see its work every time or never.
inline constexpr std::uint64_t default_frequency = 3989;
inline constexpr std::uint64_t frequency_for_short_threads = 49'991;

/// Turns names into events that this user may sample here, with the fields that the settings ask for.
class EventChooser {
 public:
  /// Notices, warnings and tracepoint formats go to `plan`.
  EventChooser(const Settings& settings, EventPlan& plan);

  /// The user's events, or the default one.
  [[nodiscard]] std::vector<ChosenGroup> choose();
  [[nodiscard]] std::vector<events::EventGroup> resolve(const std::string& list);
  /// All but the period and what is tracked.
  [[nodiscard]] perf_event_attr attr_for(const events::EncodedEvent& event, const events::Encoding& encoding) const;
  [[nodiscard]] const events::Machine& machine() const { return machine_; }
  [[nodiscard]] bool may_see_kernel() const { return may_see_kernel_; }
  /// With their fields.
  [[nodiscard]] bool may_sample_tracepoints() const;
  /// Call it once every event has been resolved.
  void finish();

 private:
  void add_leader_for_loads(events::EventGroup& group) const;
  void require_sampling(const events::EncodedEvent& event) const;
  /// Falls back to user mode where the kernel refuses more.
  void fit_to_kernel(events::EncodedEvent& event);
  /// Its format goes into the recording.
  void remember_tracepoint(const events::EncodedEvent& event);
  [[nodiscard]] std::vector<events::EventGroup> default_event();
  /// The list of this CPU's events for sampling loads and stores.
  [[nodiscard]] std::string memory_events(MemoryAccesses accesses) const;

  const Settings& settings_;
  EventPlan& plan_;
  events::Machine machine_;
  events::Resolver resolver_;
  bool may_see_kernel_;
  std::vector<std::string> tracepoint_folders_;
};

/// The kinds of core that any of `events` is particular to, by their PMUs' names. One empty name if there are none.
[[nodiscard]] std::vector<std::string> core_types_of(std::span<const events::EncodedEvent> events);
/// Null if that kind of core lacks the event.
[[nodiscard]] const events::Encoding* encoding_on(const events::EncodedEvent& event, std::string_view core_type);
/// "cpu_atom/cycles/", where a recording has the event once for each kind of core.
[[nodiscard]] std::string name_on(const events::EncodedEvent& event, std::string_view core_type,
                                  bool has_several_types);

/// The value of one of the recorder's own terms, such as `jitter=`; `otherwise` if the event has none.
[[nodiscard]] std::optional<std::uint64_t> numeric_term(const events::EncodedEvent& event, std::string_view term,
                                                        std::optional<std::uint64_t> otherwise);

}  // namespace hodo::recorder
