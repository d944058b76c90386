// The groups that a program has named, by perfmon_addEventSet or in LIKWID_EVENTS.
#pragma once

#include <cmath>
#include <deque>
#include <exception>
#include <string>
#include <vector>

namespace hodo::likwid {

struct Group {
  struct Event {
    std::string typed;  ///< As results name it.
    std::string name;
    std::string counter;
  };
  std::string source;  ///< What -M takes, or if `name` is "Custom", what -e does.
  std::string name;
  std::string summary;
  std::string explanation;
  std::vector<Event> events;
  std::vector<std::string> metrics;  ///< With their units.

  [[nodiscard]] bool is_custom() const { return name == "Custom"; }
};

/// Throws an Error.
[[nodiscard]] Group find_group(const std::string& text);

/// A deque, as programs keep pointers to the names.
[[nodiscard]] std::deque<Group>& groups();
/// The CPUs that stand for threads.
[[nodiscard]] std::vector<int>& thread_cpus();
/// Of the groups that markers count; negative if they count none.
[[nodiscard]] int active_marker_group();

void explain(const std::exception& error) noexcept;

/// What `action` gives; or, after explaining what it threw, `failure`.
template <class Value>
Value or_else(Value failure, const auto& action) noexcept {
  try {
    return static_cast<Value>(action());
  } catch (const std::exception& error) {
    explain(error);
    return failure;
  }
}

/// The entry that a program's number stands for.
[[noreturn]] void refuse_number(int number, const char* noun);
auto& entry(auto& list, int number, const char* noun) {
  if (number < 0 || number >= std::ssize(list)) refuse_number(number, noun);
  return list[static_cast<std::size_t>(number)];
}

inline constexpr double no_value = NAN;

}  // namespace hodo::likwid
