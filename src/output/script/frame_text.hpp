#pragma once

#include <vector>

#include "base/core/text_buffer.hpp"
#include "output/script/fields.hpp"
#include "store/sample.hpp"

namespace hodo::output::script {

/// "ADDRESS symbol+0x12 (binary)", as far as the fields ask. Each location's text is made once and then copied.
class FrameText {
 public:
  enum class Form : std::uint8_t {
    in_line,   ///< With no line end.
    in_stack,  ///< A line for the frame and one for each function inlined in it.
  };

  FrameText(FieldSet fields, Form form) : fields_{fields}, form_{form} {}

  void append(TextBuffer& out, const store::ResolvedAddress& frame) {
    const std::size_t index = frame.location->index;
    if (index >= known_.size() || known_[index].size == 0 || known_[index].address != frame.address) [[unlikely]] {
      if (index == store::Location::passing) return render(out, frame);
      remember(frame);
    }
    out.append(texts_.view().substr(known_[index].start, known_[index].size));
  }

 private:
  struct Known {
    RuntimeAddress address{};
    std::uint32_t start = 0;
    std::uint32_t size = 0;
  };

  void remember(const store::ResolvedAddress& frame);
  void render(TextBuffer& out, const store::ResolvedAddress& frame) const;
  void render(TextBuffer& out, const store::ResolvedAddress& frame, const store::Function& function,
              symbols::SourceLine position) const;

  FieldSet fields_;
  Form form_;
  std::vector<Known> known_;
  TextBuffer texts_;
  bool has_all_room_ = false;
  TextBuffer address_;
};

/// "symbol+0x12", or "[unknown]".
void append_symbol(TextBuffer& out, const store::Location& location, const store::Function& function, bool with_offset);

}  // namespace hodo::output::script
