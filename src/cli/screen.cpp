#include "cli/screen.hpp"

#define NCURSES_NOMACROS  // They have names such as move and clear.
#include <curses.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <clocale>

#include "base/core/environment.hpp"
#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "base/text/display.hpp"

namespace hodo::cli {
namespace {

int key_of(int code) {
  switch (code) {
    case KEY_UP: return output::key_up;
    case KEY_DOWN: return output::key_down;
    case KEY_LEFT: return output::key_left;
    case KEY_RIGHT: return output::key_right;
    case KEY_PPAGE: return output::key_page_up;
    case KEY_NPAGE: return output::key_page_down;
    case KEY_HOME: return output::key_home;
    case KEY_END: return output::key_end;
    case KEY_ENTER: return '\n';
    case KEY_BACKSPACE:
    case '\b':
    case 0x7f: return output::key_erase;
    default: return code < KEY_MIN ? code : output::key_resize;
  }
}

}  // namespace

// A background job would be stopped for touching the terminal's modes.
Screen::Screen() : is_terminal_{out_.terminal_width() != 0 && ::tcgetpgrp(STDOUT_FILENO) == ::getpgrp()} {}

std::size_t Screen::height() const {
  winsize size{};
  if (!is_terminal()) return 0;
  return (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 1 ? size.ws_row : 24U) - 1;
}

void Screen::take_terminal() {
  std::setlocale(LC_CTYPE, "C.UTF-8");
  // Standard input may be a recording.
  keyboard_ = std::fopen("/dev/tty", "re");
  if (keyboard_ == nullptr) throw system_error("cannot read the keyboard", errno);
  curses_ = ::newterm(nullptr, stdout, keyboard_);
  if (curses_ == nullptr)
    throw Error{"cannot use the terminal", fmt::format("its kind, '{}', is not known", environment_value("TERM")),
                "set TERM, as to xterm"};
  // Ctrl-\ would end us with the terminal still in these modes.
  if (termios modes{}; ::cbreak() == OK && ::noecho() == OK && ::tcgetattr(STDOUT_FILENO, &modes) == 0) {
    modes.c_cc[VQUIT] = _POSIX_VDISABLE;
    ::tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
    ::def_prog_mode();
  }
  ::keypad(stdscr, true);
  ::nodelay(stdscr, true);
  ::set_escdelay(25);
  ::curs_set(0);
}

void Screen::draw(const output::ScreenFrame& frame) {
  if (!is_terminal()) {
    for (const std::string& line : frame.lines) out_.print("{}\n", line);
    out_.append('\n');
    return out_.flush();
  }
  if (curses_ == nullptr) take_terminal();
  const std::size_t columns = width();
  const std::size_t rows = height();
  const auto write_line = [&](std::size_t row, std::string_view text, attr_t look) {
    const std::string fitted = fit_width(text, columns);
    ::wattrset(stdscr, static_cast<int>(look));
    ::mvaddstr(static_cast<int>(row), 0,
               (fitted + std::string(look == A_REVERSE ? padding_for(fitted, columns) : 0, ' ')).c_str());
    return fitted;
  };
  ::werase(stdscr);
  last_frame_.clear();
  for (std::size_t row = 0; row < std::min(rows, frame.lines.size()); ++row)
    last_frame_ += write_line(row, frame.lines[row],
                              row == frame.cursor ? A_REVERSE
                              : row == 0          ? A_BOLD
                                                  : A_NORMAL) +
                   '\n';
  write_line(rows, frame.foot, A_REVERSE);
  ::wrefresh(stdscr);
}

std::optional<int> Screen::take_key() {
  if (curses_ == nullptr) return std::nullopt;
  pollfd keyboard{key_fd(), POLLIN, 0};
  if (::poll(&keyboard, 1, 0) > 0 && (keyboard.revents & (POLLHUP | POLLERR | POLLNVAL)) != 0) return 'q';
  const int code = ::wgetch(stdscr);
  return code != ERR ? std::optional{key_of(code)} : std::nullopt;
}

int Screen::await_key() {
  // A resize interrupts the wait, unless it came just before.
  constexpr int patience_ms = 200;
  for (pollfd keyboard{key_fd(), POLLIN, 0};; ::poll(&keyboard, 1, patience_ms)) {
    if (const auto key = take_key()) return *key;
  }
}

void Screen::close(bool leaves_frame) noexcept {
  if (curses_ != nullptr) {
    ::flushinp();
    ::endwin();
    ::delscreen(std::exchange(curses_, nullptr));
    if (leaves_frame) (void)write_fully(STDOUT_FILENO, to_bytes(last_frame_));
  }
  if (keyboard_ != nullptr) std::fclose(std::exchange(keyboard_, nullptr));
}

}  // namespace hodo::cli
