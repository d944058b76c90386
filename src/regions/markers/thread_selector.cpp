#include "regions/markers/thread_selector.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/core/error.hpp"
#include "base/text/text.hpp"

namespace hodo::regions {
namespace {

constexpr std::string_view tid_prefix = "tid=";

bool is_numbers(std::string_view part) { return part.find_first_not_of("0123456789-") == std::string_view::npos; }

}  // namespace

bool selects(std::string_view selector, std::uint32_t number, int tid, const std::string& name) {
  const auto parts = split(selector, ",");
  return parts.empty() || std::any_of(parts.begin(), parts.end(), [&](std::string_view part) {
           if (part.starts_with(tid_prefix))
             return parse_unsigned(part.substr(tid_prefix.size())) == static_cast<std::uint64_t>(tid);
           if (!is_numbers(part)) return ::fnmatch(std::string{part}.c_str(), name.c_str(), 0) == 0;
           const auto numbers = parse_number_list(part);
           return numbers && std::find(numbers->begin(), numbers->end(), static_cast<int>(number)) != numbers->end();
         });
}

void check_selector(std::string_view selector) {
  for (const auto part : split(selector, ",")) {
    const bool is_bad = part.starts_with(tid_prefix) ? !parse_unsigned(part.substr(tid_prefix.size()))
                                                     : is_numbers(part) && !parse_number_list(part);
    if (is_bad) {
      throw UsageError{fmt::format("cannot select threads by '{}'", part), "it is no number, range or name",
                       "write, for example, 0,2-3,worker*,tid=4711"};
    }
  }
}

}  // namespace hodo::regions
