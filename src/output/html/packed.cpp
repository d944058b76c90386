#include "output/html/packed.hpp"

#include <algorithm>

namespace hodo::output {

void append_packed(TextBuffer& out, Uint128 number) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  for (; number >= 32; number >>= 5) out.append(digits[32 + static_cast<std::size_t>(number & 31)]);
  out.append(digits[static_cast<std::size_t>(number)]);
}

FrameNumbers::FrameNumbers(const profile::Profile& profile) : numbers(profile.catalog.frames.size()) {
  std::vector<std::size_t> uses(profile.catalog.frames.size());
  for (const auto& group : profile.groups) {
    group.stacks.for_each_node([&](store::NodeId, const auto& node) { ++uses[raw(node.frame)]; });
  }
  for (std::size_t index = 0; index < uses.size(); ++index) {
    if (uses[index] > 0) frames.push_back(id_at<store::FrameId>(index));
  }
  std::stable_sort(frames.begin(), frames.end(), [&](auto a, auto b) { return uses[raw(a)] > uses[raw(b)]; });
  for (std::size_t index = 0; index < frames.size(); ++index) numbers[raw(frames[index])] = index;
}

}  // namespace hodo::output
