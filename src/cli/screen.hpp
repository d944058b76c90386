#pragma once

#include <termios.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/io/output.hpp"

namespace hodo::cli {

/// A view that is drawn again and again. On a terminal it takes the whole screen, and gives it back when destroyed;
/// anywhere else, each frame follows the last. The caller blocks the signals that would skip the destructor.
class Screen {
 public:
  Screen() = default;
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen() { close(); }

  [[nodiscard]] bool is_terminal() const { return out_.terminal_width() != 0; }
  /// Both are 0, for "any", unless it is a terminal.
  [[nodiscard]] std::size_t width() const { return out_.terminal_width(); }
  [[nodiscard]] std::size_t height() const;

  /// Lines that do not fit are cut. The first line is a title, and `keys` is shown at the foot of a terminal.
  void draw(std::string_view frame, std::string_view keys);
  /// The next key that has been pressed. Does not wait.
  [[nodiscard]] std::optional<char> take_key() const;
  /// Readable when there is one; -1 if there is no keyboard.
  [[nodiscard]] int key_fd() const { return saved_modes_ ? STDIN_FILENO : -1; }
  /// Gives the terminal back, with the last frame left on it.
  void close() noexcept;

 private:
  void take_terminal();

  Output out_ = Output::open("-");
  std::optional<termios> saved_modes_;
  bool has_terminal_ = false;
  std::string last_frame_;
};

}  // namespace hodo::cli
