#include "output/script/stack_text.hpp"

#include <algorithm>
#include <cstring>

namespace hodo::output::script {

void StackText::forget_output() {
  for (LastStack& last : last_stacks_) last.frames.clear();
}

void StackText::append(TextBuffer& out, Tid thread, std::span<const store::ResolvedAddress> stack) {
  if (stack.size() > 1 && stack.back().location->kind == store::FrameKind::marker)
    stack = stack.first(stack.size() - 1);
  auto& [written, end] = last_stacks_[static_cast<std::uint32_t>(raw(thread)) % last_stacks_.size()];
  std::size_t same = 0;
  for (const std::size_t most = std::min(written.size(), stack.size()); same < most; ++same) {
    const store::ResolvedAddress& frame = stack[stack.size() - 1 - same];
    if (frame.address != written[same].frame.address || frame.location != written[same].frame.location) break;
  }
  const std::size_t same_size = same == 0 ? 0 : written[same - 1].size;
  written.resize(stack.size());
  for (std::size_t depth = stack.size(); depth-- > same;) {
    written[depth] = {stack[stack.size() - 1 - depth], out.size()};
    frames_.append(out, written[depth].frame);
  }
  char* const target = out.reserve(same_size);
  std::memcpy(target, out.view().data() + (same == 0 ? 0 : end - same_size), same_size);
  out.advance(same_size);
  end = out.size();
  for (std::size_t depth = same; depth < stack.size(); ++depth) written[depth].size = end - written[depth].size;
}

}  // namespace hodo::output::script
