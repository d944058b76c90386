#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>

namespace hodo::pt {

/// A list whose items are written in place. A vector would first fill their room with zeros.
template <class Item>
class FilledList {
 public:
  [[nodiscard]] std::span<const Item> all() const { return {items_.get(), size_}; }
  [[nodiscard]] std::size_t size() const { return size_; }
  void clear() { size_ = 0; }

  /// Where the next ones go. They count once `extend_to` is told where they end.
  [[nodiscard]] Item* room_for(std::size_t count) {
    if (capacity_ - size_ < count) grow(count);
    return items_.get() + size_;
  }
  void extend_to(const Item* end) { size_ = static_cast<std::size_t>(end - items_.get()); }
  void push_back(const Item& item) {
    *room_for(1) = item;
    ++size_;
  }

 private:
  using Items = Item[];  // NOLINT(modernize-avoid-c-arrays)

  [[gnu::noinline]] void grow(std::size_t count) {
    capacity_ = std::max(2 * capacity_, size_ + count);
    auto larger = std::make_unique_for_overwrite<Items>(capacity_);
    std::copy_n(items_.get(), size_, larger.get());
    items_ = std::move(larger);
  }

  std::unique_ptr<Items> items_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace hodo::pt
