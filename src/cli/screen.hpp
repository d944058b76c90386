#pragma once

#include <cstdio>
#include <optional>

#include "base/io/output.hpp"
#include "output/terminal/page.hpp"

struct screen;  // ncurses'.

namespace hodo::cli {

/// A view that is drawn again and again. On a terminal it takes the whole screen, and gives it back when destroyed;
/// anywhere else, and in a background job, each frame follows the last.
class Screen {
 public:
  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen() { close(); }

  [[nodiscard]] bool is_terminal() const { return is_terminal_; }
  /// What a frame's lines may take. Both are 0, for "any", unless it is a terminal.
  [[nodiscard]] std::size_t width() const { return out_.terminal_width(); }
  [[nodiscard]] std::size_t height() const;

  /// Lines that do not fit are cut. Throws an Error if the kind of terminal is not known.
  void draw(const output::ScreenFrame& frame);

  /// The next key that has been pressed, or `key_resize`. Does not wait. A keyboard that has gone gives 'q'.
  [[nodiscard]] std::optional<int> take_key();
  [[nodiscard]] int await_key();
  /// Readable when there is one; -1 if there is no keyboard.
  [[nodiscard]] int key_fd() const { return keyboard_ != nullptr ? ::fileno(keyboard_) : -1; }

  /// Gives the terminal back.
  void close(bool leaves_frame = true) noexcept;

 private:
  void take_terminal();

  Output out_ = Output::open("-");
  bool is_terminal_;
  std::FILE* keyboard_ = nullptr;
  ::screen* curses_ = nullptr;
  std::string last_frame_;
};

}  // namespace hodo::cli
