#pragma once

#include <algorithm>
#include <cstring>

#include "store/sinks.hpp"

namespace hodo::output::script {

/// For each place of a trace, the part of its line that does not depend on thread and time.
class KeptLines {
 public:
  using Memo = store::SampleRun::Memo;

  /// `copy` may run over by this much, so its source and its target need as much to spare.
  static constexpr std::size_t spare_room = 192;

  /// All the workers' lines share one limit.
  explicit KeptLines(unsigned workers) : most_text_{(std::size_t{16} << 20) / std::max(workers, 2U)} {}

  /// Most texts are copied with a fixed size, which takes no decisions.
  template <std::size_t usual_size>
  static char* copy(char* to, const char* from, std::size_t size) {
    static_assert(usual_size <= spare_room);
    std::memcpy(to, from, usual_size);
    if (size > usual_size) std::memcpy(to + usual_size, from + usual_size, size - usual_size);
    return to + size;
  }

  [[nodiscard]] bool has(const Memo& memo) const { return memo.generation == generation_; }
  [[nodiscard]] const char* text(const Memo& memo) const { return texts_.view().data() + memo.start; }

  /// Keeps what `write(out)` appends. Earlier lines may be forgotten.
  template <class Write>
  Memo add(Write write) {
    if (texts_.size() > most_text_) {
      texts_.clear();
      ++generation_;
    }
    // Untouched room costs nothing, and growing step by step would leave copies behind.
    if (texts_.empty()) static_cast<void>(texts_.reserve(most_text_ + (1 << 20)));
    const std::size_t start = texts_.size();
    write(texts_);
    static_cast<void>(texts_.reserve(spare_room));
    return {static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(texts_.size() - start), generation_};
  }

 private:
  std::size_t most_text_;
  TextBuffer texts_;
  std::uint32_t generation_ = 1;
};

}  // namespace hodo::output::script
