// How a failure reaches the caller of a PAPI function.
#pragma once

#include <hodo-compat/papi.h>

#include <exception>
#include <new>
#include <string_view>
#include <type_traits>

namespace hodo::papi {

struct Failure {
  int code;
};

inline void require(bool holds, int code = PAPI_EINVAL) {
  if (!holds) throw Failure{code};
}

template <class T>
T* given(T* pointer) {
  require(pointer != nullptr);
  return pointer;
}

/// Gives `code` back. A failure is remembered for PAPI_perror, and reported as `debug_option` says.
int status(int code) noexcept;
[[nodiscard]] PAPI_debug_option_t& debug_option();

/// What `action` returns (PAPI_OK for nothing), or the code of what it throws.
int guarded(const auto& action) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(action())>) {
      action();
      return PAPI_OK;
    } else {
      return static_cast<int>(action());
    }
  } catch (const Failure& failure) {
    return status(failure.code);
  } catch (const std::bad_alloc&) {
    return status(PAPI_ENOMEM);
  } catch (const std::exception&) {
    return status(PAPI_ESYS);
  }
}

/// The pointer that `action` returns, or null if it throws.
auto guarded_pointer(const auto& action) noexcept {
  decltype(action()) pointer = nullptr;
  guarded([&] { pointer = action(); });
  return pointer;
}

/// Cuts `text` to fit.
template <std::size_t size>
void fill(char (&field)[size], std::string_view text) {
  field[text.copy(field, size - 1)] = '\0';
}

}  // namespace hodo::papi
