#pragma once

#include <cstring>
#include <vector>

#include "trace/samples/sample_block.hpp"

namespace hodo::output::script {

/// A trace passes the same places millions of times. This keeps the part of each one's line that does not depend on
/// thread and time.
class LineCache {
 public:
  struct Key {
    pt::Address ip = 0;
    pt::Address addr = 0;
    std::uint64_t form = 0;
    const pt::CodeSource* code = nullptr;  ///< Null in a free slot.

    bool operator==(const Key&) const = default;
  };
  struct alignas(64) Line {
    Key key;
    const replay::Location* leaf = nullptr;
    std::uint32_t start = 0;
    std::uint32_t size = 0;
    replay::ModuleId module{};
    bool lacks_name = false;
  };

  /// `copy` may run over by this much, so its source and its target need as much to spare.
  static constexpr std::size_t spare_room = 192;

  /// Most texts are copied with a fixed size, which takes no decisions.
  template <std::size_t usual_size>
  static char* copy(char* to, const char* from, std::size_t size) {
    static_assert(usual_size <= spare_room);
    std::memcpy(to, from, usual_size);
    if (size > usual_size) std::memcpy(to + usual_size, from + usual_size, size - usual_size);
    return to + size;
  }

  [[nodiscard]] static Key key_of(const replay::TraceSample& sample, const pt::CodeSource* code) {
    const std::uint64_t depth = sample.kind == replay::TraceSample::Kind::branch ? sample.value : 0;
    return {sample.ip, sample.addr,
            depth << 40 | std::uint64_t{sample.flags} << 24 | std::uint64_t{raw(sample.kind)} << 16 |
                std::uint64_t{raw(sample.mode)} << 8 | sample.size,
            code};
  }

  /// Null if it is not kept.
  [[nodiscard]] const Line* find(const Key& key) const {
    const Line& line = slots_[slot_of(key)];
    return line.key.code != nullptr ? &line : nullptr;
  }
  void prefetch(const Key& key) const { __builtin_prefetch(&slots_[home_of(key)]); }
  /// Earlier lines may be forgotten.
  const Line& add(const Key& key, const replay::Location& leaf, std::string_view text);
  [[nodiscard]] const char* text(const Line& line) const { return texts_.view().data() + line.start; }

 private:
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

  unsigned slot_bits_ = 4;
  std::vector<Line> slots_{std::size_t{1} << slot_bits_};
  std::size_t count_ = 0;
  TextBuffer texts_;
};

}  // namespace hodo::output::script
