#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "base/io/unique_fd.hpp"
#include "support/support.hpp"

namespace hodo::test {

/// Headless Chromium with one tab, driven through the DevTools protocol on a pair of pipes.
class Browser {
 public:
  Browser();
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  ~Browser();

  /// Saves `content` under `name`, opens it and waits until it has loaded.
  void open(std::string_view name, std::string_view content);
  /// Leaves the page, and returns to it by the Back button.
  void go_away_and_back();
  void reload();
  /// The Back button, within the page.
  void back();
  void resize(int width, int height);
  /// The expression's value as a string.
  std::string evaluate(std::string_view expression);
  /// The text of the elements that match, joined by "|".
  std::string text(std::string_view selector);

  /// `key` is as in KeyboardEvent.key.
  void press(std::string_view key, bool shift = false);
  void type(std::string_view text);
  /// Presses the mouse at a pixel of an element, moves it right by `distance` and lets go.
  void drag(std::string_view selector, double x, double y, double distance);
  void click(std::string_view selector, double x = 4, double y = 4) { drag(selector, x, y, 0); }

  /// The scripts' uncaught exceptions, the browser's complaints and the addresses requested, besides the page's own.
  [[nodiscard]] const std::string& incidents() const { return incidents_; }

 private:
  JsonValue call(std::string_view method, std::string_view parameters = "{}");
  JsonValue receive();

  TempDir folder_;
  pid_t pid_ = -1;
  UniqueFd commands_;
  UniqueFd replies_;
  std::string received_;
  std::string session_;
  std::string address_;
  std::string incidents_;
  std::uint64_t calls_ = 0;
  bool loaded_ = false;
};

}  // namespace hodo::test
