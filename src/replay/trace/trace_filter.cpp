#include "replay/trace/trace_filter.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/text.hpp"

namespace hodo::replay {
namespace {

class FilterText {
 public:
  explicit FilterText(std::string_view text) : whole_{text}, rest_{text} {}

  bool at_end() {
    skip(" ,");
    return rest_.empty();
  }

  std::string_view word(std::string_view enders) {
    skip(" ");
    const auto found = rest_.substr(0, rest_.find_first_of(enders));
    rest_.remove_prefix(found.size());
    return found;
  }

  std::uint64_t number() {
    const auto digits = word(" ,/@");
    const auto value = parse_unsigned(digits);
    if (!value) refuse(fmt::format("'{}' is not a number", printable(digits)));
    return *value;
  }

  bool take(char mark) {
    skip(" ");
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw Error{fmt::format("cannot read the address filter '{}'", printable(whole_)), cause, "record the trace again"};
  }

 private:
  void skip(std::string_view these) { rest_.remove_prefix(std::min(rest_.find_first_not_of(these), rest_.size())); }

  std::string_view whole_;
  std::string_view rest_;
};

}  // namespace

TraceFilter::TraceFilter(std::string_view text) {
  for (FilterText filter{text}; !filter.at_end();) {
    const auto action = filter.word(" ,");
    Range range;
    range.traced = action == "filter" || action == "start";
    if (!range.traced && action != "stop" && action != "tracestop") {
      filter.refuse(fmt::format("'{}' is not filter, start, stop or tracestop", printable(action)));
    }
    range.start = filter.number();
    if (filter.take('/')) range.size = filter.number();
    if (filter.take('@')) range.file = filter.word(" ,");
    ranges_.push_back(std::move(range));
  }
}

bool TraceFilter::ends_trace(std::string_view file, std::uint64_t position) const {
  bool confined = false;
  bool inside_traced = false;
  for (const Range& range : ranges_) {
    const bool inside = range.file == file && position - range.start < range.size;
    if (inside && !range.traced) return true;
    confined |= range.traced;
    inside_traced |= inside;
  }
  return confined && !inside_traced;
}

}  // namespace hodo::replay
