#include "output/script/line_cache.hpp"

#include <utility>

namespace hodo::output::script {

const LineCache::Line& LineCache::add(const Key& key, const replay::Location& leaf, std::string_view text) {
  constexpr unsigned max_slot_bits = 18;
  constexpr std::size_t max_text = 12 << 20;
  const bool crowded = 4 * count_ >= slots_.size();
  if (texts_.size() > max_text || (crowded && slot_bits_ == max_slot_bits)) {
    slots_.assign(slots_.size(), {});
    texts_.clear();
    count_ = 0;
  } else if (crowded) {
    for (const Line& line : std::exchange(slots_, std::vector<Line>(std::size_t{1} << ++slot_bits_))) {
      if (line.key.code != nullptr) slots_[slot_of(line.key)] = line;
    }
  }
  Line& line = slots_[slot_of(key)];
  line = {key,
          &leaf,
          static_cast<std::uint32_t>(texts_.size()),
          static_cast<std::uint32_t>(text.size()),
          leaf.module().id,
          key.ip != 0 && leaf.kind == replay::Function::Kind::unresolved};
  ++count_;
  texts_.append(text);
  (void)texts_.reserve(spare_room);
  return line;
}

}  // namespace hodo::output::script
