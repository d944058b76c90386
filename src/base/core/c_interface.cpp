#include "base/core/c_interface.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <new>
#include <string>

namespace hodo {
namespace {

/// Not thread-local storage, which must stay small enough for dlopen() to find room for it.
pthread_key_t c_failure_key() noexcept {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    ::pthread_key_create(&made, [](void* text) { delete static_cast<std::string*>(text); });
    return made;
  }();
  return key;
}

/// Null until the calling thread's first failure.
std::string* c_failure() noexcept { return static_cast<std::string*>(::pthread_getspecific(c_failure_key())); }

/// Short enough for a string to hold without memory of its own.
constexpr std::string_view out_of_memory_text = "out of memory";

void keep_c_failure(std::string_view failure, std::string_view remedy = {}) noexcept {
  if (c_failure() == nullptr) ::pthread_setspecific(c_failure_key(), new (std::nothrow) std::string);
  std::string* const text = c_failure();
  if (text == nullptr) return;
  try {
    text->assign(failure).append(remedy.empty() ? "" : "; ").append(remedy);
  } catch (const std::bad_alloc&) {
    text->assign(out_of_memory_text);
  }
}

}  // namespace

int note_c_failure(const std::exception& error) noexcept {
  const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  const auto* ours = dynamic_cast<const Error*>(&error);
  keep_c_failure(lacks_memory ? out_of_memory_text : error.what(),
                 ours != nullptr ? ours->remedy() : std::string_view{});
  return lacks_memory ? -ENOMEM : -EINVAL;
}

int note_c_failure(std::string_view text) noexcept {
  keep_c_failure(text);
  return -EINVAL;
}

void refuse_null(std::string_view name) { throw Error{"bad argument", fmt::format("'{}' is NULL", name)}; }

void copy_c_options(std::span<const std::byte> theirs, std::span<std::byte> ours, std::string_view name) {
  if (theirs.empty() || theirs.size() % alignof(std::uint64_t) != 0) {
    throw Error{"bad argument", fmt::format("no release has '{}' of {} bytes", name, theirs.size()),
                "pass the size of the whole structure"};
  }
  const std::size_t shared = std::min(theirs.size(), ours.size());
  const auto beyond = theirs.subspan(shared);
  if (std::any_of(beyond.begin(), beyond.end(), [](std::byte byte) { return byte != std::byte{}; })) {
    throw Error{"bad argument", fmt::format("a field is set in '{}' that this libhodo does not have", name),
                "run with the release that the program was built with, or leave the newer fields zero"};
  }
  std::copy_n(theirs.begin(), shared, ours.begin());
}

std::vector<hodo_warning> c_warnings(const std::vector<Warning>& warnings) {
  std::vector<hodo_warning> views;
  views.reserve(warnings.size());
  for (const auto& [code, message, remedy] : warnings) views.push_back({code.c_str(), message.c_str(), remedy.c_str()});
  return views;
}

}  // namespace hodo

const char* hodo_error() {
  const std::string* text = hodo::c_failure();
  return text != nullptr ? text->c_str() : "";
}
