// What a terminal shows and what is typed at it, apart from the terminal itself.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace hodo::output {

/// A character, or one of these.
enum Key : int {
  key_escape = 27,
  key_up = 256,
  key_down,
  key_left,
  key_right,
  key_page_up,
  key_page_down,
  key_home,
  key_end,
  key_erase,
  key_resize
};

struct ScreenFrame {
  std::vector<std::string> lines;  ///< The first is a title.
  std::string foot;
  std::optional<std::size_t> cursor;  ///< The line to highlight.
};

/// A list with a cursor, of which a window is in view.
class ListPage {
 public:
  virtual ~ListPage() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  /// Appends its headings and the lines in view, up to `height` lines in all.
  virtual void draw(ScreenFrame& frame, std::size_t width, std::size_t height) = 0;

  /// False if it is no key that moves.
  bool move(int key);

 protected:
  /// The first and one past the last of the lines to show in what is left of `height`. Marks the cursor's.
  [[nodiscard]] std::pair<std::size_t, std::size_t> window(ScreenFrame& frame, std::size_t headings,
                                                           std::size_t height);

  std::size_t cursor_ = 0;

 private:
  std::size_t first_ = 0;
  std::size_t room_ = 1;
};

class TextPage final : public ListPage {
 public:
  TextPage(std::vector<std::string> lines, std::size_t cursor) : lines_{std::move(lines)} { cursor_ = cursor; }

  [[nodiscard]] std::size_t size() const override { return lines_.size(); }
  void draw(ScreenFrame& frame, std::size_t width, std::size_t height) override;
  /// Goes to the next line that starts with a share, or with `step` -1 to the one before.
  void seek_share(int step);

 private:
  std::vector<std::string> lines_;
};

}  // namespace hodo::output
