#pragma once

#include <array>
#include <deque>

#include "base/core/hash_map.hpp"
#include "base/core/ids.hpp"

namespace hodo {

/// Values that never move, by the id of a process or thread. The kernel gives ids in a row, and neighbours share a
/// slot, so the few that are alive at one time stay in the CPU's cache among the tens of thousands of a build.
template <class Id, class Value>
class IdMap {
 public:
  IdMap() = default;
  IdMap(IdMap&&) noexcept = default;
  IdMap& operator=(IdMap&&) noexcept = default;

  /// Null if there is none.
  [[nodiscard]] const Value* find(Id id) const { return stored(id); }
  [[nodiscard]] Value* find(Id id) { return stored(id); }
  Value& operator[](Id id) {
    Value*& known = rows_[number(id) / row_size][number(id) % row_size];
    if (known == nullptr) known = &values_.emplace_back();
    return *known;
  }

 private:
  static constexpr std::uint32_t row_size = 16;

  [[nodiscard]] static std::uint32_t number(Id id) { return static_cast<std::uint32_t>(raw(id)); }
  [[nodiscard]] Value* stored(Id id) const {
    const auto row = rows_.find(number(id) / row_size);
    return row != rows_.end() ? row->second[number(id) % row_size] : nullptr;
  }

  HashMap<std::uint32_t, std::array<Value*, row_size>> rows_;
  std::deque<Value> values_;
};

}  // namespace hodo
