#include "base/text/typed_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/text/text.hpp"
#include "base/text/utf8.hpp"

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

Error typed_file_error(std::string_view file_name, std::size_t line, const std::string& cause, std::string remedy) {
  return {fmt::format("cannot read '{}'", file_name), line == 0 ? cause : fmt::format("line {}: {}", line, cause),
          std::move(remedy)};
}

void require_plain_text(std::string_view text, std::string_view file_name) {
  if (text.find('\0') == std::string_view::npos) return;
  throw typed_file_error(file_name, 0, "it is UTF-16 or binary, not UTF-8 text", "save it as UTF-8");
}

std::size_t space_length(std::string_view text) {
  if (text.empty()) return 0;
  if (is_ascii(text.front())) return text.front() == ' ' || text.front() == '\t' ? 1 : 0;
  for (const auto& [typed, plain] : unusual_spaces) {
    if (!plain.empty() && text.starts_with(typed)) return typed.size();
  }
  return 0;
}

std::string_view trim_typed(std::string_view text) {
  for (std::size_t size = 0; std::exchange(size, text.size()) != text.size();) {
    text = trim(text);
    if (text.empty() || (is_ascii(text.front()) && is_ascii(text.back()))) break;
    for (const LookAlike& space : unusual_spaces) {
      if (text.starts_with(space.typed)) text.remove_prefix(space.typed.size());
      if (text.ends_with(space.typed)) text.remove_suffix(space.typed.size());
    }
  }
  return text;
}

std::string with_plain_spaces(std::string_view text) { return without_look_alikes(text, unusual_spaces); }

std::string with_plain_punctuation(std::string_view text) { return without_look_alikes(text, unusual_punctuation); }

bool is_same_title(std::string_view left, std::string_view right) {
  while (!left.empty() || !right.empty()) {
    if (!equal_ignoring_case(take_title_letter(left), take_title_letter(right))) return false;
  }
  return true;
}

}  // namespace hodo
