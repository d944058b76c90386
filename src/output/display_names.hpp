#pragma once

#include <algorithm>
#include <deque>
#include <string>
#include <vector>

#include "base/text/escape.hpp"
#include "profile/profile.hpp"
#include "symbols/names.hpp"

namespace hodo::output {

/// A profile's texts as shown to people, each worked out once.
class DisplayNames {
 public:
  DisplayNames(const profile::Profile& profile, bool full_names)
      : profile_{profile}, full_names_{full_names}, names_(profile.catalog.texts.size()) {}

  /// Only a function's name is ever shortened.
  const std::string& of(store::TextId id, bool is_function) {
    const std::string*& name = names_[raw(id)];
    if (name != nullptr) return *name;
    const auto& text = profile_[id];
    if (is_plain(text)) return *(name = &text);
    return *(name = &rewritten_.emplace_back(printable(is_function && !full_names_ ? symbols::shorten(text) : text)));
  }
  const std::string& of(const store::Frame& frame) {
    return of(frame.name, frame.kind == store::FrameKind::function || frame.kind == store::FrameKind::inlined);
  }

 private:
  /// Whether there is nothing to shorten or escape.
  static bool is_plain(std::string_view text) {
    return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '(' && c != '<' && c != ':'; });
  }

  const profile::Profile& profile_;
  bool full_names_;
  std::vector<const std::string*> names_;
  std::deque<std::string> rewritten_;
};

}  // namespace hodo::output
