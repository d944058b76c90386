#include "base/io/output.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/core/error.hpp"
#include "base/io/files.hpp"

namespace hodo {
namespace {

std::string draft_name(const std::string& path) { return fmt::format("{}.{}.part", path, ::getpid()); }

/// What the old file's group could do, no other group may.
void take_over_mode(int fd, const struct stat& old) {
  const bool has_same_group = ::fchown(fd, static_cast<uid_t>(-1), old.st_gid) == 0;
  ::fchmod(fd, old.st_mode & (has_same_group ? 0777U : 0707U));
}

/// As rename(2), and gives its errno. Before ext4 renames a file onto another it writes all of it out, so the other is
/// first moved away.
int rename_unflushed(const std::string& path, const std::string& new_path) {
  const std::string aside = draft_name(new_path);
  std::error_code absent;
  const bool is_aside = std::filesystem::is_regular_file(new_path, absent) &&
                        ::renameat2(AT_FDCWD, new_path.c_str(), AT_FDCWD, aside.c_str(), RENAME_NOREPLACE) == 0;
  const int code = std::rename(path.c_str(), new_path.c_str()) == 0 ? 0 : errno;
  if (is_aside && code == 0) ::unlink(aside.c_str());
  if (is_aside && code != 0) ::renameat2(AT_FDCWD, aside.c_str(), AT_FDCWD, new_path.c_str(), RENAME_NOREPLACE);
  return code;
}

void keep_as(const std::string& path, const std::string& new_path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) return;
  const UniqueFd old{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (old) claim(old.get(), path);
  // Another run may have moved it first.
  if (old && !is_same_file(old.get(), path)) return;
  if (const int code = rename_unflushed(path, new_path); code != 0 && code != ENOENT) {
    throw system_error(fmt::format("cannot keep the existing '{}' as '{}'", path, new_path), code,
                       "choose another name");
  }
}

}  // namespace

Output Output::open(const std::string& path) {
  Output output;
  if (path.empty() || path == "-" || path == "/dev/stdout") {
    output.fd_ = STDOUT_FILENO;
    output.name_ = "standard output";
    return output;
  }
  if (path == "/dev/stderr") return standard_error();
  output.name_ = fmt::format("'{}'", path);
  struct stat status{};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {
    output.owned_ = UniqueFd{::open(path.c_str(), O_WRONLY | O_CLOEXEC)};
  } else {
    std::error_code unresolved;
    const auto target = std::filesystem::canonical(path, unresolved);  // A symbolic link stays one.
    output.final_path_ = unresolved ? path : target.string();
    output.earlier_inode_ = exists ? status.st_ino : 0;
    output.open_draft(exists ? 0600 : 0666);
    if (exists && output.owned_) take_over_mode(output.owned_.get(), status);
  }
  if (!output.owned_) output.fail(errno);
  output.fd_ = output.owned_.get();
  return output;
}

/// A draft with no name leaves nothing behind, however we end. Some file systems offer none.
void Output::open_draft(mode_t mode) {
  const auto folder = std::filesystem::path{final_path_}.parent_path();
  if (::access("/proc/self/fd", X_OK) == 0) {
    owned_ = UniqueFd{::open(folder.empty() ? "." : folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)};
    if (owned_) return;
  }
  const auto name = draft_name(final_path_);
  owned_ = UniqueFd{::open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode)};
  if (owned_) draft_path_ = name;
}

Output Output::standard_error() {
  Output output;
  output.fd_ = STDERR_FILENO;
  output.name_ = "standard error";
  return output;
}

Output Output::of_descriptor(int fd) {
  Output output;
  output.fd_ = fd;
  output.name_ = "descriptor " + std::to_string(fd);
  if (::fcntl(fd, F_GETFD) < 0)
    throw system_error("cannot write to " + output.name_, errno, "open it first, as in 3>FILE");
  return output;
}

Output Output::appending_to(const std::string& path) {
  Output output;
  output.owned_ = UniqueFd{::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666)};
  output.fd_ = output.owned_.get();
  output.name_ = "'" + path + "'";
  if (!output.owned_) output.fail(errno);
  return output;
}

Output::Output(Output&& other) noexcept
    : TextBuffer{static_cast<TextBuffer&&>(other)},
      fd_{std::exchange(other.fd_, -1)},
      owned_{std::move(other.owned_)},
      name_{std::move(other.name_)},
      final_path_{std::exchange(other.final_path_, {})},
      draft_path_{std::exchange(other.draft_path_, {})},
      earlier_inode_{other.earlier_inode_} {}

Output::~Output() {
  if (!draft_path_.empty()) ::unlink(draft_path_.c_str());
}

void Output::flush() {
  if (fd_ < 0) return;
  send(view());
  clear();
}

void Output::write(std::string_view block) {
  if (fd_ < 0) return append(block);
  flush();
  send(block);
}

void Output::commit() {
  flush();
  if (final_path_.empty()) return;
  if (draft_path_.empty()) {
    const auto name = draft_name(final_path_);
    const auto handle = fmt::format("/proc/self/fd/{}", fd_);
    if (::linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) fail(errno);
    draft_path_ = name;
  }
  fd_ = -1;
  if (::close(owned_.release()) != 0) fail(errno);  // Network file systems report a full disk here.
  take_final_name();
  draft_path_.clear();
  final_path_.clear();
}

/// Other runs, such as the ranks of a job, may write the same name meanwhile. None of their results may be lost.
void Output::take_final_name() {
  for (std::string aside = fmt::format("{}.{}", final_path_, ::getpid());; aside += '+') {
    struct stat status{};
    const bool has_content = ::stat(final_path_.c_str(), &status) == 0 && status.st_size > 0;
    if (has_content) keep_as(final_path_, (status.st_ino == earlier_inode_ ? final_path_ : aside) + ".old");
    if (::renameat2(AT_FDCWD, draft_path_.c_str(), AT_FDCWD, final_path_.c_str(), RENAME_NOREPLACE) == 0) return;
    if (errno == EEXIST && ::stat(final_path_.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0)
      continue;
    if (std::rename(draft_path_.c_str(), final_path_.c_str()) != 0) fail(errno);
    return;
  }
}

void Output::keep_private() {
  struct stat status{};
  if (!final_path_.empty() && ::fstat(fd_, &status) == 0) ::fchmod(fd_, status.st_mode & S_IRWXU);
}

std::size_t Output::terminal_width() const {
  winsize window{};
  if (fd_ < 0 || ::ioctl(fd_, TIOCGWINSZ, &window) != 0) return 0;
  return window.ws_col > 0 ? window.ws_col : 80;
}

bool Output::wants_colour() const {
  const char* terminal = std::getenv("TERM");
  return terminal_width() > 0 && std::getenv("NO_COLOR") == nullptr && terminal != nullptr &&
         std::string_view{terminal} != "dumb";
}

void Output::send(std::string_view text) const {
  if (const int code = write_fully(fd_, to_bytes(text)); code != 0) fail(code);
}

void Output::fail(int code) const {
  if (code == EPIPE) throw ClosedPipe{};
  throw system_error("cannot write " + name_, code);
}

void claim(int fd, const std::string& path) {
  // Another writer may hold it for a moment, only to move it aside.
  for (int attempt = 0; ::flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++attempt) {
    if (attempt == 20) {
      throw Error{fmt::format("cannot write '{}'", path), "another run is still writing it",
                  "choose another name with -o; %p in it is the process id"};
    }
    ::usleep(1000);
  }
}

void release_claim(int fd) { ::flock(fd, LOCK_UN); }

void keep_as_old(const std::string& path) { keep_as(path, path + ".old"); }

}  // namespace hodo
