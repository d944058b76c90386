// Lines and their words, taken one at a time, so that a file of any length costs no memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>

namespace hodo {

/// Every line, empty ones too, whether it ends in LF, CRLF or CR. A UTF-8 byte-order mark is dropped.
class LineReader {
 public:
  explicit LineReader(std::string_view text)
      : text_{text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0)}, next_feed_{text_.find('\n')} {}

  [[nodiscard]] std::optional<std::string_view> next() {
    if (at_ >= text_.size()) return std::nullopt;
    if (next_feed_ < at_) next_feed_ = text_.find('\n', at_);
    auto line = text_.substr(at_, next_feed_ - at_);
    line = line.substr(0, line.find('\r'));
    at_ += line.size() + 1;
    if (at_ == next_feed_) ++at_;
    ++number_;
    return line;
  }
  /// For a reader that knows its usual line: what `next` has yet to give, and a way past a line with its LF.
  [[nodiscard]] std::string_view rest() const { return text_.substr(std::min(at_, text_.size())); }
  void skip_line(std::size_t size) {
    at_ += size + 1;
    ++number_;
  }
  /// Of the line that `next` last gave, from 1.
  [[nodiscard]] std::size_t number() const { return number_; }

 private:
  std::string_view text_;
  std::size_t next_feed_;  ///< Kept, so that text whose lines end in CR is searched for LF only once.
  std::size_t at_ = 0;
  std::size_t number_ = 0;
};

/// Takes the first word off `line`, with the spaces and tabs around it. Empty at the end of the line.
inline std::string_view take_word(std::string_view& line) {
  const auto take_while = [&](bool blank) {
    std::size_t size = 0;
    while (size < line.size() && (line[size] == ' ' || line[size] == '\t') == blank) ++size;
    const auto taken = line.substr(0, size);
    line.remove_prefix(size);
    return taken;
  };
  take_while(true);
  const auto word = take_while(false);
  take_while(true);
  return word;
}

}  // namespace hodo
