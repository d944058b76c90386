#include "base/text/lines.hpp"

#include <algorithm>

#include "base/text/text.hpp"

namespace hodo {
namespace {

std::string_view without_quotes(std::string_view field) {
  const bool is_quoted = field.size() >= 2 && field.front() == '"' && field.back() == '"';
  return is_quoted ? field.substr(1, field.size() - 2) : field;
}

}  // namespace

FieldReader::FieldReader(std::string_view line) : rest_{trim(line)} {
  const auto after_first = trim(rest_.substr(std::min(rest_.find_first_of(" \t,;"), rest_.size())));
  if (!after_first.starts_with(',') && !after_first.starts_with(';')) return;
  separator_ = after_first.front();
  // A spreadsheet fills each row up to the widest.
  while (rest_.ends_with(separator_)) rest_ = trim(rest_.substr(0, rest_.size() - 1));
}

bool FieldReader::says_nothing() const { return rest_.empty() || rest_.starts_with('#') || rest_.starts_with("\"#"); }

std::string_view FieldReader::next() {
  const auto end = std::find_if(rest_.begin(), rest_.end(), [this](char letter) { return is_separator(letter); });
  const std::string_view field{rest_.begin(), end};
  rest_ = trim(rest_.substr(std::min(field.size() + 1, rest_.size())));
  return without_quotes(trim(field));
}

std::string_view FieldReader::rest() const { return without_quotes(rest_); }

}  // namespace hodo
