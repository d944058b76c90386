// A program with many branches and inlined calls, for profile-guided optimisers to read a profile of.

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

int main() {
  std::map<std::string, int> counts;
  std::vector<std::uint64_t> numbers;
  for (std::uint64_t state = 1; numbers.size() < 100'000; state = state * 6364136223846793005 + 1) {
    numbers.push_back(state >> 40);
    ++counts[std::to_string(state >> 54)];
  }
  std::ranges::sort(numbers);
  return counts.size() == numbers.front() ? 1 : 0;
}
