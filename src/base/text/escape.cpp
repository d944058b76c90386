#include "base/text/escape.hpp"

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
  for_each_character(text, ascii, [&](std::string_view wide) { out.append(wide); });
  out.append('"');
}

void append_csv_field(TextBuffer& out, std::string_view text, std::string_view separator) {
  const bool quoted =
      text.find_first_of("\"\r\n") != std::string_view::npos || text.find(separator) != std::string_view::npos;
  if (quoted) out.append('"');
  const auto ascii = [&](char c) {
    if (c == '"') out.append(c);
    out.append(c == '\0' ? '?' : c);
  };
  for_each_character(text, ascii, [&](std::string_view wide) { out.append(wide); });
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
    out.append(forbidden ? replacement_character : character);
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
  std::string result;
  result.reserve(text.size());
  const auto wide = [&](std::string_view character) {
    const bool c1_control = character[0] == '\xC2' && static_cast<unsigned char>(character[1]) < 0xA0;
    result += c1_control ? "?" : character;
  };
  for_each_character(text, [&](char c) { result += is_control(c) ? '?' : c; }, wide);
  return result;
}

}  // namespace hodo
