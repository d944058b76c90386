// Socket-wide events in regions. Their counters see every thread at once, so a region is charged for the time in which
// any thread of the process is inside it, and no event counts twice.
#pragma once

#include <memory>
#include <vector>

#include "regions/markers/meter.hpp"

namespace hodo::regions {

/// Stands before a thread's Meter. Unlike that, it takes a lock and makes system calls: only the kernel can read these.
class SocketGate : public Gate {
 public:
  SocketGate(Meter& meter, const std::shared_ptr<const Arena>& arena);
  SocketGate(const SocketGate&) = delete;
  SocketGate& operator=(const SocketGate&) = delete;
  ~SocketGate();

  void pause() noexcept { open(RegionId::pause); }
  void resume() noexcept { close(RegionId::pause, false); }

  /// For the child of a fork(), where another thread may have held the locks.
  static void forget_parents() noexcept;

 private:
  class Shared;

  void open(RegionId id) noexcept;
  void close(RegionId id, bool is_idle) noexcept;
  /// The thread's open regions that no pause has suspended.
  [[nodiscard]] std::span<const RegionId> unpaused() const;

  Meter& meter_;
  std::shared_ptr<Shared> shared_;  ///< Null if this process does not read the counters.
  std::vector<RegionId> open_;
};

}  // namespace hodo::regions
