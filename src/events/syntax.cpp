#include "events/syntax.hpp"

#include <fmt/core.h>

#include <cctype>

#include "base/text/display.hpp"
#include "base/text/text.hpp"

namespace hodo::events {
namespace {

/// The first of `wanted` that stands outside quotes, or the size of `text`.
std::size_t find_unquoted(std::string_view text, std::string_view wanted, std::string_view event) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (wanted.find(text[at]) != std::string_view::npos) return at;
    if (text[at] != '\'' && text[at] != '"') continue;
    at = text.find(text[at], at + 1);
    if (at == std::string_view::npos) throw bad_event(event, "a quote is not closed");
  }
  return text.size();
}

std::string_view unquoted(std::string_view text) {
  const bool quoted = text.size() >= 2 && (text.front() == '\'' || text.front() == '"') && text.back() == text.front();
  return quoted ? text.substr(1, text.size() - 2) : text;
}

class ListParser {
 public:
  explicit ListParser(std::string_view list) : list_{list}, rest_{list} {}

  std::vector<GroupSyntax> groups() {
    std::vector<GroupSyntax> result;
    do result.push_back(group());
    while (accept(','));
    if (!rest_.empty()) throw bad_event(list_, fmt::format("'{}' is out of place", rest_.front()));
    return result;
  }

 private:
  bool accept(char wanted) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_until(std::string_view stops) {
    const auto taken = rest_.substr(0, find_unquoted(rest_, stops, list_));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  [[nodiscard]] std::string text_since(std::string_view start) const {
    return std::string{trim(start.substr(0, static_cast<std::size_t>(rest_.data() - start.data())))};
  }

  std::string modifiers() {
    const auto text = trim(take_until(",{}"));
    return std::string{text.starts_with(':') ? text.substr(1) : text};
  }

  GroupSyntax group() {
    const auto start = rest_;
    GroupSyntax result;
    take_until(",{/");  // perf lets a name stand before the brace.
    result.braced = accept('{');
    if (!result.braced) rest_ = start;
    do result.events.push_back(event());
    while (result.braced && accept(','));
    if (result.braced) {
      if (rest_.starts_with('{')) throw bad_event(list_, "groups cannot be nested");
      if (!accept('}'))
        throw bad_event(list_, "the group has no closing '}'", "quote the list to keep the shell off it");
      result.modifiers = modifiers();
    }
    result.text = text_since(start);
    return result;
  }

  /// In "mem:0x1000/8:w" the slash gives a length and opens no terms.
  [[nodiscard]] bool at_breakpoint_length(std::string_view head) const {
    return equal_ignoring_case(head.substr(0, 4), "mem:") && rest_.size() > 1 && rest_[0] == '/' &&
           std::isdigit(static_cast<unsigned char>(rest_[1])) != 0;
  }

  EventSyntax event() {
    const auto start = rest_;
    if (at_breakpoint_length(trim(take_until(",{}/")))) {
      rest_.remove_prefix(1);
      take_until(",{}/");
    }
    EventSyntax result;
    const auto head = text_since(start);
    for (const auto word : split(head, ":")) result.head.emplace_back(word);
    if (result.head.empty()) {
      throw bad_event(list_, rest_.starts_with('{') ? "groups cannot be nested" : "an event's name is missing",
                      "write events with one comma between them");
    }
    if (accept('/')) {
      const auto terms = take_until("/");
      if (!accept('/')) throw bad_event(list_, "the terms have no closing '/'", "write PMU/TERM=VALUE,.../");
      result.modifiers = modifiers();
      result.terms = parse_terms(terms, text_since(start));
    }
    result.text = text_since(start);
    return result;
  }

  std::string_view list_;
  std::string_view rest_;
};

}  // namespace

std::vector<GroupSyntax> parse_event_list(std::string_view list) {
  if (list.size() > max_event_list_size) throw bad_event(list, "the list is longer than 1 MiB");
  return ListParser{list}.groups();
}

std::vector<Term> parse_terms(std::string_view terms, std::string_view event) {
  std::vector<Term> result;
  while (!terms.empty()) {
    const auto end = find_unquoted(terms, ",", event);
    const auto item = trim(terms.substr(0, end));
    terms.remove_prefix(std::min(end + 1, terms.size()));
    if (item.empty()) continue;
    const auto equals = item.find('=');
    Term term{.name = std::string{trim(item.substr(0, equals))}};
    if (equals != std::string_view::npos) term.value = unquoted(trim(item.substr(equals + 1)));
    if (term.name.empty() || term.value == "") throw bad_event(event, fmt::format("'{}' is not TERM=VALUE", item));
    result.push_back(std::move(term));
  }
  return result;
}

UsageError bad_event(std::string_view event, const std::string& cause, std::string remedy) {
  return {fmt::format("cannot use the event '{}'", fit_width(event, 200)), cause, std::move(remedy)};
}

std::string suggestion(std::string_view typed, const std::vector<std::string>& candidates, std::string otherwise) {
  const auto close = closest_names(typed, candidates);
  if (close.empty()) return otherwise;
  std::string text = "did you mean ";
  for (std::size_t i = 0; i < close.size(); ++i) {
    text += fmt::format("{}'{}'", i == 0 ? "" : i + 1 == close.size() ? " or " : ", ", close[i]);
  }
  return text + "?";
}

}  // namespace hodo::events
