#pragma once

#include <memory>
#include <vector>

#include "replay/scan/source.hpp"

namespace hodo::replay {

/// The samples that the sources list, merged by time. A sample's source is kept in the top bits of its position.
class SampleOrder {
 public:
  /// The first source is that of the recorded samples.
  SampleOrder(Scan& scan, std::span<const std::unique_ptr<Source>> sources);

  /// Valid until the next call; empty at the end.
  [[nodiscard]] std::span<const Moment> next_wave();
  /// Has their sources read these samples, of this wave or an earlier one.
  void read(unsigned worker, std::span<const Moment> samples, SampleSink& sink) const;

  /// Whether a sample's position is that of a SAMPLE record.
  [[nodiscard]] static bool is_recorded(std::uint64_t position) { return position >> source_shift == 0; }

 private:
  static constexpr unsigned source_shift = 56;

  Scan& scan_;
  std::span<const std::unique_ptr<Source>> sources_;
  /// What each source has listed and no wave has had yet, unless it has ended.
  std::vector<std::pair<std::size_t, std::span<const Moment>>> waiting_;
  std::vector<Moment> wave_;
};

}  // namespace hodo::replay
