#pragma once

#include <optional>

#include "perfdata/time_order.hpp"
#include "replay/scan/source.hpp"

namespace hodo::replay {

class Session;

/// The recording's own SAMPLE records.
class RecordedSource final : public Source {
 public:
  explicit RecordedSource(const Session& session);

  [[nodiscard]] Needs needs(const Columns& columns) const override;
  void read_unordered(Scan& scan) override;
  void begin_listing(Scan& scan) override;
  [[nodiscard]] std::span<const Moment> next_wave() override { return order_->next_wave(); }
  void read_listed(Scan& scan, unsigned worker, std::span<const Moment> samples, SampleSink& sink) override;

 private:
  [[nodiscard]] bool any_event_has(std::uint64_t fields) const;
  void read_summed(Scan& scan) const;
  void read_each(Scan& scan) const;
  void load_binaries_until_kernel_is_ready(Scan& scan) const;

  const Session& session_;
  const perfdata::Recording& recording_;
  std::optional<perfdata::TimeOrder<>> order_;
};

}  // namespace hodo::replay
