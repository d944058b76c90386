// What word processors, spreadsheets and web pages put into text that a person means to be plain.
#pragma once

#include <cstddef>
#include <hodo/error.hpp>
#include <string>
#include <string_view>

namespace hodo {

/// "cannot read 'FILE': line N: CAUSE". Line 0 is the file as a whole.
[[nodiscard]] Error typed_file_error(std::string_view file_name, std::size_t line, const std::string& cause,
                                     std::string remedy = {});

/// Throws an Error that names the file unless `text` could be UTF-8 text (UTF-16 and binary files hold NULs).
void require_plain_text(std::string_view text, std::string_view file_name);

/// The length in bytes of the tab or the space, of any of Unicode's kinds, that `text` starts with; otherwise 0.
[[nodiscard]] std::size_t space_length(std::string_view text);

/// `text` without spaces of any kind, or invisible characters, at its ends.
[[nodiscard]] std::string_view trim_typed(std::string_view text);

/// `text` with each of Unicode's spaces, such as the non-breaking one, as ' ', and without its invisible characters.
[[nodiscard]] std::string with_plain_spaces(std::string_view text);

/// `text` with one ASCII character for each curly quote, dash, and sign for times or divided by.
[[nodiscard]] std::string with_plain_punctuation(std::string_view text);

/// Whether two titles of a column or field have the same letters and digits: "Core Type" and "core_type" do.
[[nodiscard]] bool is_same_title(std::string_view left, std::string_view right);

}  // namespace hodo
