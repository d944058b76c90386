#pragma once

#include <array>
#include <vector>

#include "output/script/frame_text.hpp"

namespace hodo::output::script {

/// The lines of stacks. A thread's next stack mostly has the same outer frames as its last, so their text is copied
/// from earlier in the output, in one piece.
class StackText {
 public:
  explicit StackText(FieldSet fields) : frames_{fields, FrameText::Form::in_stack} {}

  /// Call it whenever the output is another buffer, or has been emptied.
  void forget_output();
  void append(TextBuffer& out, Tid thread, std::span<const store::ResolvedAddress> stack);

 private:
  struct Written {
    store::ResolvedAddress frame;
    std::size_t size = 0;  ///< Of its text and that of all its callers.
  };
  struct LastStack {
    std::vector<Written> frames;  ///< Outermost first.
    std::size_t end = 0;          ///< In the output.
  };

  FrameText frames_;
  std::array<LastStack, 16> last_stacks_;  ///< Threads may share one.
};

}  // namespace hodo::output::script
