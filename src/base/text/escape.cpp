#include "base/text/escape.hpp"

#include "base/text/text.hpp"
#include "base/text/utf8.hpp"

namespace hodo {
namespace {

constexpr std::string_view replacement_character = "\xEF\xBF\xBD";

/// Calls `ascii(char)` or `wide(string_view)` for each character.
template <class Ascii, class Wide>
void for_each_character(std::string_view text, Ascii ascii, Wide wide) {
  while (!text.empty()) {
    std::size_t length = 1;
    if (is_ascii(text[0])) {
      ascii(text[0]);
    } else if (const auto whole = multibyte_length(text); whole != 0) {
      length = whole;
      wide(text.substr(0, whole));
    } else {
      wide(replacement_character);
    }
    text.remove_prefix(length);
  }
}

bool is_control(char c) { return c < ' ' || c == 0x7F; }
/// A terminal takes these for ESC and a letter.
bool is_wide_control(std::string_view character) {
  return character[0] == '\xC2' && static_cast<unsigned char>(character[1]) < 0xA0;
}

/// Whether a spreadsheet would work it out, and not show it.
bool is_formula(std::string_view text) {
  if (text.size() < 2 || std::string_view{"=+-@\t"}.find(text[0]) == std::string_view::npos) return false;
  const bool has_sign = text[0] == '+' || text[0] == '-';
  return !has_sign || !parse_double(text.substr(1, text.size() - (text.ends_with('%') ? 2 : 1)));
}

}  // namespace

void append_json_string(TextBuffer& out, std::string_view text) {
  out.append('"');
  const auto ascii = [&](char c) {
    if (c == '"' || c == '\\') {
      out.append('\\');
      out.append(c);
    } else if (is_control(c) || ((c == '/' || c == '!') && out.view().back() == '<')) {
      out.append("\\u");
      out.hex(static_cast<unsigned char>(c), 4, '0');
    } else {
      out.append(c);
    }
  };
  const auto wide = [&](std::string_view character) {
    is_wide_control(character) ? out.print("\\u{:04x}", static_cast<unsigned char>(character[1]))
                               : out.append(character);
  };
  for_each_character(text, ascii, wide);
  out.append('"');
}

void append_csv_field(TextBuffer& out, std::string_view text, std::string_view separator) {
  const bool quoted =
      text.find_first_of("\"\r\n") != std::string_view::npos || text.find(separator) != std::string_view::npos;
  if (quoted) out.append('"');
  if (is_formula(text)) out.append('\'');
  const auto ascii = [&](char c) {
    if (c == '"') out.append(c);
    out.append(is_control(c) && c != '\n' && c != '\t' ? '?' : c);
  };
  for_each_character(text, ascii, [&](std::string_view wide) { out.append(is_wide_control(wide) ? "?" : wide); });
  if (quoted) out.append('"');
}

void append_xml_text(TextBuffer& out, std::string_view text) {
  const auto ascii = [&](char c) {
    switch (c) {
      case '<': return out.append("&lt;");
      case '>': return out.append("&gt;");
      case '&': return out.append("&amp;");
      case '"': return out.append("&quot;");
      case '\'': return out.append("&#39;");
      default: return out.append(is_control(c) && c != '\n' && c != '\t' ? '?' : c);
    }
  };
  const auto wide = [&](std::string_view character) {
    const bool forbidden = character == "\xEF\xBF\xBE" || character == "\xEF\xBF\xBF";  // Not XML characters.
    out.append(forbidden ? replacement_character : is_wide_control(character) ? "?" : character);
  };
  for_each_character(text, ascii, wide);
}

std::string valid_utf8(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for_each_character(text, [&](char c) { result += c; }, [&](std::string_view wide) { result += wide; });
  return result;
}

std::string printable(std::string_view text) {
  if (is_plain_ascii(text)) return std::string{text};
  std::string result;
  result.reserve(text.size());
  const auto wide = [&](std::string_view character) { result += is_wide_control(character) ? "?" : character; };
  for_each_character(text, [&](char c) { result += is_control(c) ? '?' : c; }, wide);
  return result;
}

}  // namespace hodo
