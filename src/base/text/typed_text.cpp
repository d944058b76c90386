#include "base/text/typed_text.hpp"

#include <algorithm>
#include <span>

#include "base/text/text.hpp"

namespace hodo {
namespace {

struct LookAlike {
  std::string_view typed;
  std::string_view plain;
};

constexpr LookAlike unusual_spaces[] = {{"\u00A0", " "}, {"\u2002", " "}, {"\u2003", " "}, {"\u2007", " "},
                                        {"\u2009", " "}, {"\u202F", " "}, {"\u3000", " "}, {"\u00AD", ""},
                                        {"\u200B", ""},  {"\u2060", ""},  {"\uFEFF", ""}};

constexpr LookAlike unusual_punctuation[] = {{"‘", "'"}, {"’", "'"}, {"“", "\""}, {"”", "\""}, {"„", "\""},
                                             {"‐", "-"}, {"‑", "-"}, {"–", "-"},  {"—", "-"},  {"−", "-"},
                                             {"×", "*"}, {"·", "*"}, {"⋅", "*"},  {"÷", "/"},  {"∕", "/"}};

bool is_ascii(char byte) { return static_cast<unsigned char>(byte) < 0x80; }

std::string without_look_alikes(std::string_view text, std::span<const LookAlike> table) {
  std::string plain;
  plain.reserve(text.size());
  while (!text.empty()) {
    const auto comes_next = [&](const LookAlike& entry) { return text.starts_with(entry.typed); };
    const auto found = is_ascii(text.front()) ? table.end() : std::find_if(table.begin(), table.end(), comes_next);
    plain += found == table.end() ? text.substr(0, 1) : found->plain;
    text.remove_prefix(found == table.end() ? 1 : found->typed.size());
  }
  return plain;
}

/// The next letter or digit, which is taken off `title`; empty at its end.
std::string_view take_title_letter(std::string_view& title) {
  const auto is_filler = [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; };
  while (!title.empty() && is_filler(title.front())) title.remove_prefix(1);
  const auto letter = title.substr(0, 1);
  title.remove_prefix(letter.size());
  return letter;
}

}  // namespace

std::string with_plain_spaces(std::string_view text) { return without_look_alikes(text, unusual_spaces); }

std::string with_plain_punctuation(std::string_view text) { return without_look_alikes(text, unusual_punctuation); }

bool is_same_title(std::string_view left, std::string_view right) {
  while (!left.empty() || !right.empty()) {
    if (!equal_ignoring_case(take_title_letter(left), take_title_letter(right))) return false;
  }
  return true;
}

}  // namespace hodo
