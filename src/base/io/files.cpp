#include "base/io/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "base/core/error.hpp"
#include "base/text/display.hpp"

namespace hodo {
namespace {

std::string read_to_end(int fd, const std::string& path, std::size_t limit) {
  const auto too_long = [&] {
    return Error{fmt::format("cannot read '{}'", path),
                 fmt::format("it is longer than the limit of {}", size_text(limit)), "check that it is the right file"};
  };
  std::string text(4096, '\0');
  std::size_t size = 0;
  while (true) {
    size += read_fully(fd, std::as_writable_bytes(std::span{text}).subspan(size), path);
    if (size > limit) throw too_long();
    if (size < text.size()) break;
    // Only now, since most files that we read are a few bytes of /proc or /sys.
    struct stat status{};
    const auto stated =
        ::fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? static_cast<std::size_t>(status.st_size) : 0;
    if (stated > limit) throw too_long();
    text.resize(std::min(stated > size ? stated : 4 * size, limit) + 1);
  }
  text.resize(size);
  return text;
}

/// Whether a failed call should be repeated. An inherited descriptor may be non-blocking.
bool should_retry(int fd, short awaited) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd request{fd, awaited, 0};
  ::poll(&request, 1, -1);
  return true;
}

}  // namespace

UniqueFd open_for_reading(const std::string& path) {
  UniqueFd fd{path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!fd) {
    const int code = errno;
    throw system_error(fmt::format("cannot open '{}'", path), code);
  }
  return fd;
}

std::string read_file(const std::string& path, std::size_t limit) {
  return read_to_end(open_for_reading(path).get(), path, limit);
}

std::optional<std::string> try_read_file(const std::string& path, std::size_t limit) {
  const UniqueFd fd{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!fd) return std::nullopt;
  try {
    return read_to_end(fd.get(), path, limit);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool is_folder(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  DIR* folder = ::opendir(path.c_str());
  if (folder == nullptr) return names;
  while (const dirent* entry = ::readdir(folder)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  ::closedir(folder);
  std::sort(names.begin(), names.end());
  return names;
}

bool is_same_file(int fd, const std::string& path) {
  struct stat open{};
  struct stat named{};
  return ::fstat(fd, &open) == 0 && ::stat(path.c_str(), &named) == 0 && open.st_dev == named.st_dev &&
         open.st_ino == named.st_ino;
}

std::size_t read_fully(int fd, std::span<std::byte> buffer, const std::string& name) {
  std::size_t done = 0;
  while (done < buffer.size()) {
    const auto count = ::read(fd, buffer.data() + done, buffer.size() - done);
    if (count == 0) break;
    if (count > 0) {
      done += static_cast<std::size_t>(count);
    } else if (const int code = errno; !should_retry(fd, POLLIN)) {
      throw system_error(fmt::format("cannot read '{}'", name), code);
    }
  }
  return done;
}

int write_fully(int fd, Bytes bytes) {
  while (!bytes.empty()) {
    const auto count = ::write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes = bytes.subspan(static_cast<std::size_t>(count));
    } else if (!should_retry(fd, POLLOUT)) {
      return errno;
    }
  }
  return 0;
}

UniqueFd open_scratch_file() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string folder = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  std::string path = folder + "/hodo-XXXXXX";
  UniqueFd fd{::mkostemp(path.data(), O_CLOEXEC)};
  if (!fd) {
    const int code = errno;
    throw system_error(fmt::format("cannot create a scratch file in '{}'", folder), code,
                       code == EMFILE ? "" : "set TMPDIR to a writable folder");
  }
  ::unlink(path.c_str());
  return fd;
}

}  // namespace hodo
