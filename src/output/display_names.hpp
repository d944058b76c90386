#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/escape.hpp"
#include "profile/profile.hpp"
#include "symbols/names.hpp"

namespace hodo::output {

/// A profile's texts as shown to people, each worked out once.
class DisplayNames {
 public:
  DisplayNames(const profile::Profile& profile, bool full_names)
      : profile_{profile}, full_names_{full_names}, names_(profile.texts.size()) {}

  /// Only a function's name is ever shortened.
  const std::string& of(profile::TextId id, bool is_function) {
    auto& name = names_[raw(id)];
    if (!name.empty()) return name;
    const auto& text = profile_[id];
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '(' && c != '<' && c != ':'; };
    if (std::all_of(text.begin(), text.end(), is_plain)) return text;
    return name = printable(is_function && !full_names_ ? symbols::shorten(text) : text);
  }
  const std::string& of(const profile::Frame& frame) {
    return of(frame.name, frame.kind == profile::FrameKind::function || frame.kind == profile::FrameKind::inlined);
  }

 private:
  const profile::Profile& profile_;
  bool full_names_;
  std::vector<std::string> names_;
};

}  // namespace hodo::output
