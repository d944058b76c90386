#include "base/core/c_errors.hpp"

#include <fmt/core.h>
#include <hodo/error.h>
#include <pthread.h>

#include <array>
#include <cerrno>
#include <new>
#include <string>

#include "base/core/error.hpp"
#include "base/core/ids.hpp"

namespace hodo {
namespace {

struct CFailures {
  std::array<std::string, raw(CInterface::sampler) + 1> texts;
  CInterface latest = CInterface::counters;
};

/// Not thread-local storage, which must stay small enough for dlopen() to find room for it.
pthread_key_t c_failures_key() noexcept {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    ::pthread_key_create(&made, [](void* failures) { delete static_cast<CFailures*>(failures); });
    return made;
  }();
  return key;
}

/// Null until the calling thread's first failure.
CFailures* c_failures() noexcept { return static_cast<CFailures*>(::pthread_getspecific(c_failures_key())); }

std::string text_with_remedy(const std::exception& error) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  if (ours == nullptr || ours->remedy().empty()) return error.what();
  return fmt::format("{}; {}", error.what(), ours->remedy());
}

}  // namespace

int note_c_failure(CInterface interface, const std::exception& error) noexcept {
  if (c_failures() == nullptr) ::pthread_setspecific(c_failures_key(), new (std::nothrow) CFailures);
  const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  if (CFailures* failures = c_failures()) {
    failures->latest = interface;
    std::string& text = failures->texts[raw(interface)];
    text = "out of memory";  // Short enough to need none.
    try {
      if (!lacks_memory) text = text_with_remedy(error);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the text says so already.
    }
  }
  if (interface != CInterface::counters) return -1;
  return lacks_memory ? -ENOMEM : -EINVAL;
}

const char* latest_c_failure(CInterface interface) noexcept {
  const CFailures* failures = c_failures();
  return failures != nullptr ? failures->texts[raw(interface)].c_str() : "";
}

void refuse_null(std::string_view name) { throw Error{"bad argument", fmt::format("'{}' is NULL", name)}; }

}  // namespace hodo

const char* hodo_error() {
  const hodo::CFailures* failures = hodo::c_failures();
  return failures != nullptr ? hodo::latest_c_failure(failures->latest) : "";
}
