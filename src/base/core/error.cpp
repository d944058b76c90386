#include "base/core/error.hpp"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace hodo {
namespace {

const char* usual_remedy(int code) {
  switch (code) {
    case ENOENT:
    case ENOTDIR: return "check the path";
    case EACCES:
    case EPERM: return "check the owner and permissions";
    case EISDIR: return "name a file, not a folder";
    case ENOSPC:
    case EDQUOT: return "free some space, or use another file system";
    case EROFS: return "use a writable folder";
    case EFBIG: return "raise 'ulimit -f'";
    case EMFILE:
    case ENFILE: return "raise 'ulimit -n'";
    case ENOMEM: return "free some memory, or raise 'ulimit -v'";
    case EBADF: return "leave the stream open, or name a file";
    case EIO: return "check the device, or that the terminal is still there";
    default: return "";
  }
}

}  // namespace

SystemError::SystemError(const std::string& failure, int code, std::string remedy)
    : Error{failure, std::generic_category().message(code), std::move(remedy)}, code_{code} {}

bool SystemError::is_shortage() const { return code_ == ENOMEM || code_ == EMFILE || code_ == ENFILE; }

SystemError system_error(const std::string& failure, int code, std::string remedy) {
  return {failure, code, remedy.empty() ? usual_remedy(code) : std::move(remedy)};
}

void exit_for_lack_of_memory() {
  ::flockfile(stderr);  // Never unlocked, so that of several threads only one speaks.
  (void)std::fputs(
      "hodo: error: out of memory\n"
      "  remedy: free some memory, raise 'ulimit -v', or use fewer --threads\n",
      stderr);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace hodo
