// The library's side of the convention in <hodo/error.h>.
#pragma once

#include <hodo/error.h>

#include <cstddef>
#include <exception>
#include <hodo/error.hpp>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace hodo {

/// These keep the text for hodo_error(), and give the negative number to fail with.
int note_c_failure(const std::exception& error) noexcept;
int note_c_failure(std::string_view text) noexcept;

/// What `action` returns (0 for nothing), or a negative number if it throws.
template <class Action>
int c_status(Action action) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(action())>) {
      action();
      return 0;
    } else {
      return static_cast<int>(action());
    }
  } catch (const std::exception& error) {
    return note_c_failure(error);
  }
}

/// The pointer that `action` returns, or null if it throws.
template <class Action>
auto c_pointer(Action action) noexcept {
  decltype(action()) result = nullptr;
  c_status([&] { result = action(); });
  return result;
}

[[noreturn]] void refuse_null(std::string_view name);

/// Throws an Error that gives the argument's `name` if it is null.
template <class Pointee>
Pointee* not_null(Pointee* pointer, std::string_view name) {
  if (pointer == nullptr) refuse_null(name);
  return pointer;
}

/// Copies as much of the caller's structure as both sides know. Throws if the caller set anything beyond that.
void copy_c_options(std::span<const std::byte> theirs, std::span<std::byte> ours, std::string_view name);

/// The caller's array of `count` option structures, which are of `size` bytes in the release that it was built with.
/// So a new field must start at or after the structure's earlier size, never in the padding at its end, and its
/// default must be zero. It must leave no padding of its own, which an older library could not tell from a setting.
template <class Options>
std::vector<Options> c_options(const Options* first, std::size_t count, std::size_t size, std::string_view name) {
  std::vector<Options> copies(count);
  for (std::size_t index = 0; index < count; ++index) {
    const auto* theirs = reinterpret_cast<const std::byte*>(not_null(first, name)) + index * size;
    copy_c_options({theirs, size}, std::as_writable_bytes(std::span{&copies[index], 1}), name);
  }
  return copies;
}

/// Views that last as long as `warnings`.
[[nodiscard]] std::vector<hodo_warning> c_warnings(const std::vector<Warning>& warnings);

}  // namespace hodo
