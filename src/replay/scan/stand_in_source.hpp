#pragma once

#include "replay/books/balance.hpp"
#include "replay/scan/source.hpp"

namespace hodo::replay {

class Session;

/// Gives what the books show to be missing as samples of the function "[unsampled]", so that every view has it as a
/// row. They have a period, but their count is 0.
class StandInSource final : public Source {
 public:
  StandInSource(const Session& session, std::vector<StandIn> stand_ins);

  void read_unordered(Scan& scan) override;
  void begin_listing(Scan& scan) override;
  [[nodiscard]] std::span<const Moment> next_wave() override { return std::exchange(unlisted_, {}); }
  void read_listed(Scan& scan, unsigned worker, std::span<const Moment> samples, SampleSink& sink) override;

 private:
  const Session& session_;
  std::vector<StandIn> stand_ins_;
  std::vector<Moment> by_time_;  ///< A position is an index of a stand-in.
  std::span<const Moment> unlisted_;
  std::uint32_t region_;
};

}  // namespace hodo::replay
