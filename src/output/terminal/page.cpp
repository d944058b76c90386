#include "output/terminal/page.hpp"

#include <algorithm>

#include "base/core/arithmetic.hpp"

namespace hodo::output {

bool ListPage::move(int key) {
  switch (key) {
    case 'k':
    case key_up: cursor_ = less_by(cursor_, 1); break;
    case 'j':
    case key_down: ++cursor_; break;
    case key_page_up: cursor_ = less_by(cursor_, room_); break;
    case key_page_down: cursor_ += room_; break;
    case key_home: cursor_ = 0; break;
    case key_end: cursor_ = size(); break;
    default: return false;
  }
  cursor_ = std::min(cursor_, less_by(size(), 1));
  return true;
}

std::pair<std::size_t, std::size_t> ListPage::window(ScreenFrame& frame, std::size_t headings, std::size_t height) {
  const std::size_t top = frame.lines.size() + headings;
  room_ = std::max<std::size_t>(less_by(height, top), 1);
  cursor_ = std::min(cursor_, less_by(size(), 1));
  // After a jump, the cursor has its surroundings on both sides.
  if (cursor_ > first_ + room_ || cursor_ + 1 < first_) first_ = less_by(cursor_, room_ / 2);
  first_ = std::min(std::clamp(first_, less_by(cursor_ + 1, room_), cursor_), less_by(size(), room_));
  if (size() != 0) frame.cursor = top + cursor_ - first_;
  return {first_, std::min(first_ + room_, size())};
}

void TextPage::draw(ScreenFrame& frame, std::size_t /*width*/, std::size_t height) {
  for (auto [line, end] = window(frame, 0, height); line < end; ++line) frame.lines.push_back(lines_[line]);
}

void TextPage::seek_share(int step) {
  for (std::size_t line = cursor_ + static_cast<std::size_t>(step); line < lines_.size();
       line += static_cast<std::size_t>(step)) {
    if (lines_[line].find('%') > 7) continue;
    cursor_ = line;
    return;
  }
}

}  // namespace hodo::output
