// `hodo regions` as library calls: a running program's regions, seen from outside.
#pragma once

#include <hodo/regions.hpp>
#include <optional>

#include "base/core/ids.hpp"
#include "counting/event_set.hpp"
#include "regions/arena/arena.hpp"
#include "regions/control/control.hpp"
#include "results/result.hpp"

namespace hodo::regions {

/// Every call throws an Error if the process cannot be reached, or refuses.
class RemoteProcess {
 public:
  explicit RemoteProcess(Pid pid) : pid_{pid} {}

  /// Gives what the user should know at once, such as an event that cannot be counted.
  Ledger start(const counting::EventSet& set, const Options& options);
  void stop();
  void clear();
  /// Takes up whatever the process is measuring now.
  void refresh();

  /// These two look at what the last call left, which stays readable after the process has ended.
  [[nodiscard]] bool is_measuring() const { return arena_ && arena_->is_running(); }
  [[nodiscard]] results::StatResult results() const;

 private:
  void ask(const Request& request);

  Pid pid_;
  std::optional<Arena> arena_;
};

}  // namespace hodo::regions
