#pragma once

#include <string>
#include <string_view>

#include "base/core/text_buffer.hpp"

// Names come from the measured program and may hold any bytes. These keep them text, and valid UTF-8.

namespace hodo {

/// A quoted JSON string. It holds no "</" or "<!", so it is also safe inside an HTML script element.
void append_json_string(TextBuffer& out, std::string_view text);
/// One CSV field, quoted where it must be. What a spreadsheet would take for a formula gets a ' in front, and control
/// characters but tabs and line ends become '?'.
void append_csv_field(TextBuffer& out, std::string_view text, std::string_view separator = ",");
/// Text or an attribute value in HTML or SVG.
void append_xml_text(TextBuffer& out, std::string_view text);

/// `text` with bytes that are not UTF-8 replaced by U+FFFD.
[[nodiscard]] std::string valid_utf8(std::string_view text);
/// The same, and control characters become '?', so that a name cannot steer a terminal or break a line.
[[nodiscard]] std::string printable(std::string_view text);

}  // namespace hodo
