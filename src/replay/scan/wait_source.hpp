#pragma once

#include <optional>

#include "replay/history/waits.hpp"
#include "replay/scan/source.hpp"

namespace hodo::replay {

class Session;

/// A sample of the event "off-cpu" for each wait, whose period is its nanoseconds. It is the context-switch sample that
/// began the wait, or if there is none, has a marker for its function.
class WaitSource final : public Source {
 public:
  /// Adds its event to the session.
  explicit WaitSource(Session& session);

  [[nodiscard]] std::span<const store::ThreadTime> threads() const { return found_.threads; }

  void read_unordered(Scan& scan) override;
  void begin_listing(Scan& scan) override;
  [[nodiscard]] std::span<const Moment> next_wave() override { return std::exchange(unlisted_, {}); }
  void read_listed(Scan& scan, unsigned worker, std::span<const Moment> samples, SampleSink& sink) override;

 private:
  void find_switch_samples();
  [[nodiscard]] Sample without_stack(const Wait& wait, Scan& scan, unsigned worker) const;

  const perfdata::Recording& recording_;
  Event& event_;
  Waits found_;
  std::vector<std::optional<std::uint64_t>> switch_samples_;  ///< For each wait, the position of its record.
  std::vector<Moment> by_time_;                               ///< A position is an index of a wait.
  std::span<const Moment> unlisted_;
  perfdata::SampleFields no_fields_;
};

}  // namespace hodo::replay
