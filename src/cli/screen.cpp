#include "cli/screen.hpp"

#include <poll.h>
#include <sys/ioctl.h>

#include "base/io/files.hpp"
#include "base/text/display.hpp"
#include "base/text/text.hpp"

namespace hodo::cli {
namespace {

// The other screen, no cursor and no wrapping; and back.
constexpr std::string_view enter_full_screen = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view leave_full_screen = "\x1b[?7h\x1b[?25h\x1b[?1049l";

}  // namespace

std::size_t Screen::height() const {
  winsize size{};
  if (!is_terminal()) return 0;
  return ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 1 ? size.ws_row : 24;
}

void Screen::take_terminal() {
  has_terminal_ = true;
  out_.append(enter_full_screen);
  termios modes{};
  // A background job would be stopped for touching the keyboard.
  if (::tcgetpgrp(STDIN_FILENO) != ::getpgrp() || ::tcgetattr(STDIN_FILENO, &modes) != 0) return;
  saved_modes_ = modes;
  modes.c_lflag &= ~tcflag_t{ICANON | ECHO};
  modes.c_cc[VMIN] = modes.c_cc[VTIME] = 0;
  modes.c_cc[VSUSP] = _POSIX_VDISABLE;  // Suspending would leave the shell in these modes.
  ::tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

void Screen::draw(std::string_view frame, std::string_view keys) {
  if (!is_terminal()) {
    out_.append(frame);
    out_.append('\n');
    return out_.flush();
  }
  if (!has_terminal_) take_terminal();
  const std::size_t columns = width();
  const std::size_t rows = height();
  const auto lines = split_lines(frame);
  last_frame_.clear();
  for (std::size_t row = 0; row + 1 < rows; ++row) {
    const std::string line = row < lines.size() ? fit_width(lines[row], columns) : "";
    out_.print("\x1b[{};1H\x1b[2K{}{}\x1b[m", row + 1, row == 0 ? "\x1b[1m" : "", line);
    if (row < lines.size()) last_frame_ += line + '\n';
  }
  out_.print("\x1b[{};1H\x1b[2K\x1b[7m{}\x1b[m", rows, fit_width(keys, columns));
  out_.flush();
}

std::optional<char> Screen::take_key() const {
  pollfd keyboard{key_fd(), POLLIN, 0};
  char key = 0;
  if (::poll(&keyboard, 1, 0) <= 0) return std::nullopt;
  if ((keyboard.revents & (POLLHUP | POLLERR | POLLNVAL)) != 0) return 'q';
  return ::read(STDIN_FILENO, &key, 1) == 1 ? std::optional{key} : std::nullopt;
}

void Screen::close() noexcept {
  if (const auto modes = std::exchange(saved_modes_, std::nullopt)) ::tcsetattr(STDIN_FILENO, TCSAFLUSH, &*modes);
  if (!std::exchange(has_terminal_, false)) return;
  if (write_fully(STDOUT_FILENO, to_bytes(leave_full_screen)) == 0)
    (void)write_fully(STDOUT_FILENO, to_bytes(last_frame_));
}

}  // namespace hodo::cli
