#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/core/ids.hpp"

namespace hodo {

/// Gives each distinct string a dense id, from 0. Views of the strings stay valid as long as the interner.
template <class Id>
class Interner {
 public:
  Interner() = default;
  Interner(Interner&&) noexcept = default;
  Interner& operator=(Interner&&) noexcept = default;

  Id intern(std::string_view text) {
    if (const auto found = ids_.find(text); found != ids_.end()) return found->second;
    const auto id = id_at<Id>(texts_.size());
    ids_.emplace(texts_.emplace_back(text), id);
    return id;
  }
  /// A new id, with no search, for a text that the caller knows to be distinct. `intern` will not find it.
  Id add(std::string_view text) {
    texts_.emplace_back(text);
    return id_at<Id>(texts_.size() - 1);
  }
  [[nodiscard]] const std::string& operator[](Id id) const { return texts_[raw(id)]; }
  [[nodiscard]] std::size_t size() const { return texts_.size(); }

 private:
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, Id> ids_;
};

}  // namespace hodo
