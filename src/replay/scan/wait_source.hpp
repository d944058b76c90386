#pragma once

#include <memory>

#include "replay/resolve/wait_reader.hpp"
#include "replay/scan/source.hpp"
#include "replay/scan/thread_timer.hpp"
#include "store/account.hpp"
#include "store/thread_time.hpp"

namespace hodo::replay {

class Session;

/// The samples of the event "off-cpu": for each wait, one for the time blocked and one for the time spent ready to run.
class WaitSource final : public Source {
 public:
  /// Adds its event to the session.
  explicit WaitSource(Session& session);

  // Of the last scan.
  [[nodiscard]] std::vector<store::ThreadTime> threads() const;
  [[nodiscard]] store::AllThreadsTime all_threads() const;
  [[nodiscard]] std::span<const TimeRange> sampled_times() const { return sampled_times_; }
  void add_figures_to(store::Account& account) const;

  void read_unordered(Scan& scan) override;
  void begin_listing(Scan& scan) override;
  [[nodiscard]] std::span<const Moment> next_wave() override { return std::exchange(unlisted_, {}); }
  void read_listed(Scan& scan, unsigned worker, std::span<const Moment> samples, SampleSink& sink) override;

 private:
  class Pass;

  [[nodiscard]] WaitReader& reader(Scan& scan, unsigned worker);

  Session& session_;
  Event& event_;
  std::vector<std::unique_ptr<WaitReader>> readers_;
  std::optional<ThreadTimer> timer_;
  std::vector<ThreadSpan> spans_;
  std::vector<TimeRange> sampled_times_;
  std::optional<std::uint64_t> recording_cost_ns_;
  Ledger ledger_;
  // For a scan by time.
  std::vector<Wait> waits_;
  std::vector<Moment> by_time_;  ///< A position is twice the index of a wait, plus 1 for its time spent ready.
  std::span<const Moment> unlisted_;
};

}  // namespace hodo::replay
