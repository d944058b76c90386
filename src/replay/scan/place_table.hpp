#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "replay/history/vocabulary.hpp"
#include "store/tally.hpp"

namespace hodo::replay {

/// The samples of one event and thread name at one place in a module.
struct PlaceSum {
  struct Key {
    FileOffset offset{};
    ModuleId module{};
    EventId event{};
    const Comm* comm = nullptr;

    bool operator==(const Key&) const = default;
  };

  Key key;
  Weight weight;  ///< No samples in a free slot.
  double squared_periods = 0;

  void add(const PlaceSum& other) {
    weight += other.weight;
    squared_periods += other.squared_periods;
  }
};

/// A hash table whose entries can be fetched ahead exactly, which halves the cost of one that outgrows the caches.
class PlaceTable {
 public:
  [[nodiscard]] static std::uint64_t hash(const PlaceSum::Key& key) {
    constexpr std::uint64_t golden_ratio_bits = 0x9E3779B97F4A7C15;
    const auto context =
        (std::uint64_t{raw(key.module)} << 32 | raw(key.event)) + std::bit_cast<std::uintptr_t>(key.comm);
    return (raw(key.offset) + context * golden_ratio_bits) * golden_ratio_bits;
  }

  void prefetch(std::uint64_t hash) const {
    const PlaceSum& slot = slots_[hash >> shift_];
    __builtin_prefetch(&slot.key);
    __builtin_prefetch(&slot.squared_periods);
  }

  void add(const PlaceSum& sum, std::uint64_t hash) {
    std::size_t index = hash >> shift_;
    for (; slots_[index].weight.samples != 0; index = (index + 1) & (slots_.size() - 1)) {
      if (slots_[index].key == sum.key) return slots_[index].add(sum);
    }
    slots_[index] = sum;
    if (++size_ > slots_.size() - slots_.size() / 4) grow();
  }

  /// Leaves the table unusable.
  [[nodiscard]] std::vector<PlaceSum> take() {
    std::erase_if(slots_, [](const PlaceSum& slot) { return slot.weight.samples == 0; });
    return std::move(slots_);
  }

 private:
  static constexpr unsigned first_bits = 6;

  void grow() {
    const auto old = std::exchange(slots_, std::vector<PlaceSum>(2 * slots_.size()));
    --shift_;
    size_ = 0;
    for (const PlaceSum& slot : old) {
      if (slot.weight.samples != 0) add(slot, hash(slot.key));
    }
  }

  std::vector<PlaceSum> slots_{std::size_t{1} << first_bits};
  unsigned shift_ = 64 - first_bits;
  std::size_t size_ = 0;
};

}  // namespace hodo::replay
