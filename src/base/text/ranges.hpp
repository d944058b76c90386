#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

namespace hodo {

/// 2, 5, 6 and 7 give "2" and "5-7".
template <class Number>
[[nodiscard]] std::vector<std::string> ranges_of(const std::vector<Number>& numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return ranges;
}

}  // namespace hodo
