#pragma once

#include <functional>
#include <vector>

#include "base/core/ids.hpp"
#include "regions/trail/trail.hpp"

namespace hodo::regions {

struct TrailCall {
  Timestamp start{};
  Timestamp end{};
  std::uint16_t name = 0;
  bool is_cut = false;  ///< Its start or its end was not seen.
};

/// Makes calls of one thread's steps.
class StepPairer {
 public:
  using Take = std::function<void(const TrailCall&)>;

  void add(Step step, Timestamp time, const Take& take);
  /// The thread has written another step in the place of the last.
  void retract();
  void cut_all(Timestamp time, const Take& take);
  [[nodiscard]] Step last() const { return last_; }
  [[nodiscard]] Timestamp last_time() const { return last_time_; }

 private:
  void end(std::size_t index, Timestamp time, bool is_cut, const Take& take);

  std::vector<TrailCall> open_;
  Step last_;
  Timestamp last_time_{};
};

}  // namespace hodo::regions
