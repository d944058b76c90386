// Holding signals back: to poll for them, so that a measuring loop ends tidily, or to keep them off a thread.
#pragma once

#include <csignal>
#include <initializer_list>
#include <optional>

#include "base/io/unique_fd.hpp"

namespace hodo::kernel {

struct CaughtSignal {
  int number = 0;
  /// The terminal sent it to the whole foreground group, so a Child has it already and needs no copy.
  bool from_terminal = false;
};

/// Blocks signals in the calling thread while it lives, and delivers them through a descriptor instead.
/// Make it before any other thread, and pass original_mask() to a Child made after it.
class SignalWatch {
 public:
  explicit SignalWatch(std::initializer_list<int> signals);
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  SignalWatch(SignalWatch&&) = delete;
  SignalWatch& operator=(SignalWatch&&) = delete;
  /// Discards signals that were never taken.
  ~SignalWatch();

  /// Readable while a signal is waiting.
  [[nodiscard]] int fd() const noexcept { return fd_.get(); }
  /// The next waiting signal; does not block.
  std::optional<CaughtSignal> take() noexcept;
  [[nodiscard]] const sigset_t& original_mask() const noexcept { return original_mask_; }

 private:
  sigset_t original_mask_{};
  UniqueFd fd_;
};

/// Blocks signals in the calling thread while it lives. A thread that is started meanwhile keeps them blocked.
class BlockedSignals {
 public:
  explicit BlockedSignals(std::initializer_list<int> signals) noexcept;
  /// For starting a thread of the library, on which none of the program's signals may land.
  [[nodiscard]] static BlockedSignals all() noexcept;
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals();

  /// Drops those that have arrived so far.
  void discard_pending() const noexcept;

 private:
  explicit BlockedSignals(const sigset_t& blocked) noexcept;

  sigset_t blocked_;
  sigset_t before_{};
};

}  // namespace hodo::kernel
