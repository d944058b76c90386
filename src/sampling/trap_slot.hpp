#pragma once

#include <cstdint>

namespace hodo::sampling {

/// Sends the SIGTRAPs of events whose `sig_data` is `data()` to a function. A signal that arrives after the slot has
/// gone is dropped, and any SIGTRAP that is not ours goes to the handler that the program had.
class TrapSlot {
 public:
  /// `interrupted` is the thread's ucontext_t.
  using Handler = void (*)(void* context, void* interrupted) noexcept;

  TrapSlot(Handler handler, void* context);
  TrapSlot(const TrapSlot&) = delete;
  TrapSlot& operator=(const TrapSlot&) = delete;
  /// Waits until the handler is not running.
  ~TrapSlot();

  [[nodiscard]] std::uint64_t data() const noexcept { return data_; }

 private:
  std::uint64_t data_ = 0;
};

}  // namespace hodo::sampling
