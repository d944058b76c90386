#pragma once

#include <vector>

#include "store/sinks.hpp"
#include "trace/samples/sample_block.hpp"

namespace hodo::trace {

/// The places of a worker's SampleRuns, by all that a sample has besides its thread, time and period.
class RunPlaces {
 public:
  struct Key {
    pt::Address ip = 0;
    pt::Address addr = 0;
    std::uint64_t form = 0;
    const pt::CodeSource* code = nullptr;  ///< Null in a free slot.

    bool operator==(const Key&) const = default;
  };

  [[nodiscard]] static Key key_of(const TraceSample& sample, const pt::CodeSource* code) {
    const std::uint64_t depth = sample.kind == TraceSample::Kind::branch ? sample.value : 0;
    // In the order of the fields, this is one load.
    const std::uint32_t traits =
        sample.flags | std::uint32_t{raw(sample.kind)} << 16 | std::uint32_t{raw(sample.mode)} << 24;
    return {sample.ip, sample.addr, depth << 40 | std::uint64_t{sample.size} << 32 | traits, code};
  }

  /// All the workers' places share one limit.
  explicit RunPlaces(unsigned workers);

  /// Makes room for a block's new places. Earlier ones may move or be forgotten.
  void make_room();
  /// It has no function if it is new.
  [[nodiscard]] store::SampleRun::KnownPlace& at(const Key& key) {
    Slot& slot = slots_[slot_of(key)];
    if (slot.key.code == nullptr) [[unlikely]] {
      slot.key = key;
      ++count_;
    }
    return slot.place;
  }

 private:
  struct alignas(64) Slot {
    Key key;
    store::SampleRun::KnownPlace place;
  };
  static_assert(sizeof(Slot) == 64);

  [[nodiscard]] std::size_t home_of(const Key& key) const {
    constexpr std::uint64_t mix = 0x9E3779B97F4A7C15;
    const std::uint64_t rest = key.form + reinterpret_cast<std::uintptr_t>(key.code);
    return (key.ip + (key.addr << 21) + rest + (rest >> 30)) * mix >> (64 - slot_bits_);
  }
  [[nodiscard]] std::size_t slot_of(const Key& key) const {
    std::size_t slot = home_of(key);
    while (slots_[slot].key != key && slots_[slot].key.code != nullptr) slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  std::size_t most_slots_;
  unsigned slot_bits_ = 11;
  std::vector<Slot> slots_;
  std::size_t count_ = 0;
};

}  // namespace hodo::trace
