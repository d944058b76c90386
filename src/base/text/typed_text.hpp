// What word processors, spreadsheets and web pages put into text that a person means to be plain.
#pragma once

#include <string>
#include <string_view>

namespace hodo {

/// `text` with each of Unicode's spaces, such as the non-breaking one, as ' ', and without its invisible characters.
[[nodiscard]] std::string with_plain_spaces(std::string_view text);

/// `text` with one ASCII character for each curly quote, dash, and sign for times or divided by.
[[nodiscard]] std::string with_plain_punctuation(std::string_view text);

/// Whether two titles of a column or field have the same letters and digits: "Core Type" and "core_type" do.
[[nodiscard]] bool is_same_title(std::string_view left, std::string_view right);

}  // namespace hodo
