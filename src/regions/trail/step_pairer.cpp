#include "regions/trail/step_pairer.hpp"

#include <algorithm>

namespace hodo::regions {

void StepPairer::add(Step step, Timestamp time, const Take& take) {
  constexpr std::size_t most_open = 1 << 16;
  last_ = step;
  last_time_ = time = std::max(time, last_time_);
  const std::uint16_t name = step.name();
  if (step.kind() == StepKind::entered) {
    if (open_.size() == most_open) cut_all(time, take);
    return open_.push_back({.start = time, .name = name});
  }
  if (step.kind() == StepKind::left_outer) {
    const auto found =
        std::find_if(open_.rbegin(), open_.rend(), [&](const TrailCall& call) { return call.name == name; });
    if (found != open_.rend()) end(static_cast<std::size_t>(open_.rend() - found - 1), time, false, take);
    return;
  }
  if (step.kind() == StepKind::left && !open_.empty()) end(open_.size() - 1, time, false, take);
  // The thread knows best where it is: at its end, after a fork, and after steps that were lost.
  if ((open_.empty() ? 0 : open_.back().name) == name) return;
  cut_all(time, take);
  if (name != 0) open_.push_back({.start = time, .name = name, .is_cut = true});
}

void StepPairer::retract() {
  if (last_.kind() == StepKind::entered && !open_.empty()) open_.pop_back();
  last_ = {};
}

void StepPairer::cut_all(Timestamp time, const Take& take) {
  while (!open_.empty()) end(open_.size() - 1, std::max(time, last_time_), true, take);
}

void StepPairer::end(std::size_t index, Timestamp time, bool is_cut, const Take& take) {
  const TrailCall& call = open_[index];
  take({call.start, time, call.name, call.is_cut || is_cut});
  open_.erase(open_.begin() + static_cast<std::ptrdiff_t>(index));
}

}  // namespace hodo::regions
