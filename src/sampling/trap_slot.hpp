#pragma once

#include <csignal>
#include <cstdint>

namespace hodo::sampling {

/// Sends the SIGTRAPs of events whose `sig_data` is `data()` to a function. A signal that arrives after the slot has
/// gone is dropped, and any SIGTRAP that is not ours goes to the handler that the program had.
class TrapSlot {
 public:
  using Handler = void (*)(void* context) noexcept;

  TrapSlot(Handler handler, void* context);
  TrapSlot(const TrapSlot&) = delete;
  TrapSlot& operator=(const TrapSlot&) = delete;
  /// Waits until the handler is not running.
  ~TrapSlot();

  [[nodiscard]] std::uint64_t data() const noexcept { return data_; }

 private:
  std::uint64_t data_ = 0;
};

/// Blocks signals in the calling thread while it lives.
class BlockedSignals {
 public:
  enum class Which : std::uint8_t { trap, all };

  explicit BlockedSignals(Which which) noexcept;
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals();

 private:
  sigset_t before_{};
};

}  // namespace hodo::sampling
