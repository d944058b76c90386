// Lines and their fields, taken one at a time, so that a file of any length costs no memory.
#pragma once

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
  /// Of the line that `next` last gave, from 1.
  [[nodiscard]] std::size_t number() const { return number_; }

 private:
  std::string_view text_;
  std::size_t next_feed_;  ///< Kept, so that text whose lines end in CR is searched for LF only once.
  std::size_t at_ = 0;
  std::size_t number_ = 0;
};

/// The fields of a line, which a program separates by blanks, and a spreadsheet by tabs, commas or semicolons.
/// What follows the first field decides. Double quotes around a field are dropped.
class FieldReader {
 public:
  explicit FieldReader(std::string_view line);

  /// Whether the line has no field, or is a comment that starts with '#'.
  [[nodiscard]] bool says_nothing() const;
  /// Empty at the end of the line.
  std::string_view next();
  /// All that is left, as one field that may hold separators.
  [[nodiscard]] std::string_view rest() const;

 private:
  [[nodiscard]] bool is_separator(char letter) const {
    return letter == separator_ || (separator_ == ' ' && letter == '\t');
  }

  std::string_view rest_;
  char separator_ = ' ';
};

}  // namespace hodo
