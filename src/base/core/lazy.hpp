#pragma once

#include <atomic>
#include <mutex>
#include <optional>

namespace hodo {

/// A value that the first thread to need it makes, while any others wait. std::call_once will not do: with libgcc built
/// in, an exception that passes through it aborts the program.
template <class T>
class Lazy {
 public:
  template <class Make>
  const T& get(Make make) const {
    // Acquire pairs with the release below, which publishes the value.
    if (!made_.load(std::memory_order_acquire)) [[unlikely]] {
      const std::lock_guard lock{mutex_};
      if (!value_) value_.emplace(make());
      made_.store(true, std::memory_order_release);
    }
    return *value_;
  }

  /// Null if no one has needed it yet.
  [[nodiscard]] const T* peek() const { return made_.load(std::memory_order_acquire) ? &*value_ : nullptr; }

 private:
  mutable std::atomic<bool> made_{false};
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace hodo
