#include "symbols/locate/debuginfod.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "base/core/environment.hpp"
#include "base/core/error.hpp"
#include "base/io/unique_fd.hpp"

namespace hodo::symbols {
namespace {

template <class Function>
Function debuginfod_function(void* library, const char* name) {
  void* const function = library == nullptr ? nullptr : ::dlsym(library, name);
  if (function == nullptr)
    throw Error{"cannot use --debuginfod", "libdebuginfod.so.1 is not installed", "install libdebuginfod1"};
  return reinterpret_cast<Function>(function);
}

}  // namespace

Debuginfod::Debuginfod() {
  if (environment_value("DEBUGINFOD_URLS").empty()) {
    throw Error{"cannot use --debuginfod", "DEBUGINFOD_URLS names no server", "set it to your distribution's server"};
  }
  // Linking it would load curl and some thirty other libraries at every start of hodo.
  void* const library = ::dlopen("libdebuginfod.so.1", RTLD_LAZY);
  find_executable_ = debuginfod_function<Find>(library, "debuginfod_find_executable");
  find_debuginfo_ = debuginfod_function<Find>(library, "debuginfod_find_debuginfo");
  const auto end = debuginfod_function<void (*)(debuginfod_client*)>(library, "debuginfod_end");
  client_ = {debuginfod_function<debuginfod_client* (*)()>(library, "debuginfod_begin")(), end};
}

std::optional<Contents> Debuginfod::fetch(Find find, const BuildId& id) const {
  if (id.empty() || !client_) return std::nullopt;
  const std::lock_guard lock{mutex_};
  char* path = nullptr;
  const auto bytes = id.bytes();
  const UniqueFd file{
      find(client_.get(), reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()), &path)};
  const std::unique_ptr<char, decltype(&std::free)> owned_path{path, std::free};
  return file ? Contents::of_file(path) : std::nullopt;
}

}  // namespace hodo::symbols
