// How the C interfaces turn exceptions into a result and a text.
#pragma once

#include <cstdint>
#include <exception>
#include <string_view>
#include <type_traits>

namespace hodo {

/// Each has a function for its own latest failure, besides hodo_error().
enum class CInterface : std::uint8_t { counters, regions, sampler };

/// Keeps the text for the calling thread, and gives the negative number that the interface's functions fail with.
int note_c_failure(CInterface interface, const std::exception& error) noexcept;
[[nodiscard]] const char* latest_c_failure(CInterface interface) noexcept;

/// What `action` returns (0 for nothing), or a negative number if it throws.
template <class Action>
int c_status(CInterface interface, Action action) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(action())>) {
      action();
      return 0;
    } else {
      return static_cast<int>(action());
    }
  } catch (const std::exception& error) {
    return note_c_failure(interface, error);
  }
}

[[noreturn]] void refuse_null(std::string_view name);

/// Throws an Error that gives the argument's `name` if it is null.
template <class Pointee>
Pointee* not_null(Pointee* pointer, std::string_view name) {
  if (pointer == nullptr) refuse_null(name);
  return pointer;
}

}  // namespace hodo
