#include "symbols/locate/file_cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <libdeflate.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/core/clock.hpp"
#include "base/core/environment.hpp"
#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "base/text/display.hpp"
#include "base/text/text.hpp"

namespace hodo::symbols {
namespace {

constexpr std::string_view cached_ending = ".kept";

bool is_owned_by_us(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && status.st_uid == ::geteuid();
}

/// Under sudo, HOME may still be the user's, who must not be left with a folder of root's.
std::string cache_folder() {
  if (const auto chosen = environment_value("HODO_CACHE_DIR"); !chosen.empty()) return std::string{chosen};
  const std::string caches{environment_value("XDG_CACHE_HOME")};
  const std::string home{environment_value("HOME")};
  if (is_owned_by_us(caches)) return caches + "/hodo";
  return is_owned_by_us(home) ? home + "/.cache/hodo" : fmt::format("/var/tmp/hodo-{}", ::geteuid());
}

std::uint64_t cache_limit() {
  const auto text = environment_value("HODO_CACHE_MIB");
  const auto mebibytes = text.empty() ? std::optional<std::uint64_t>{2048} : parse_unsigned(text);
  if (!mebibytes || *mebibytes >> 40 != 0) {
    throw Error{fmt::format("bad value '{}' for HODO_CACHE_MIB", text), "",
                "give a whole number, or 0 to keep no files"};
  }
  return *mebibytes << 20;
}

}  // namespace

FileCache::FileCache() : folder_{cache_folder()}, limit_{cache_limit()} {}

/// A key is a role, an identity, and perhaps a path. Only a unit of split DWARF needs that to tell it from others.
std::string FileCache::path_of(std::string_view key) const {
  std::string name{key.substr(0, key.find(' ', key.find(' ') + 1))};
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  if (key.starts_with("split ")) name += fmt::format("-{:08x}", libdeflate_crc32(0, key.data(), key.size()));
  return fmt::format("{}/{}{}", folder_, name, cached_ending);
}

bool FileCache::is_ours() const {
  struct stat status{};
  return ::stat(folder_.c_str(), &status) == 0 && status.st_uid == ::geteuid() && (status.st_mode & S_IWOTH) == 0;
}

bool FileCache::has(std::string_view key) const {
  return is_on() && is_ours() && ::utimensat(AT_FDCWD, path_of(key).c_str(), nullptr, 0) == 0;
}

std::optional<Contents> FileCache::find(std::string_view key) const {
  if (!is_on() || !is_ours()) return std::nullopt;
  const std::string path = path_of(key);
  ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return Contents::of_file(path);
}

void FileCache::keep(std::string_view key, std::uint64_t size, const std::function<int(int)>& write) {
  const auto failure = fmt::format("cannot write to '{}'", folder_);
  if (size > limit_ / 2) throw Error{failure, fmt::format("{} is over half of the limit", size_text(size))};
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path{folder_}.parent_path(), ignored);
  if (::mkdir(folder_.c_str(), S_IRWXU) != 0 && errno != EEXIST) throw system_error(failure, errno);
  if (!is_ours()) throw Error{failure, "it is another user's, or others may write to it"};
  if (added_ + size > limit_ / 2) trim();

  std::string draft = fmt::format("{}/XXXXXX{}", folder_, cached_ending);
  const UniqueFd file{::mkostemps(draft.data(), cached_ending.size(), O_CLOEXEC)};
  if (!file) throw system_error(failure, errno);
  int code = write(file.get());
  if (code == 0 && std::rename(draft.c_str(), path_of(key).c_str()) != 0) code = errno;
  added_ += size;
  if (code == 0) return;
  ::unlink(draft.c_str());
  throw system_error(failure, code);
}

void FileCache::keep(std::string_view key, const Contents& contents) {
  constexpr std::size_t most_resident = 256 << 10;
  keep(key, contents.bytes.size(), [&](int file) {
    for (Bytes rest = contents.bytes; !rest.empty();) {
      const Bytes piece = rest.first(std::min(rest.size(), most_resident));
      if (contents.mapped != nullptr) contents.mapped->prefetch(piece);
      if (const int code = write_fully(file, piece)) return code;
      if (contents.mapped != nullptr) contents.mapped->release(piece);
      rest = rest.subspan(piece.size());
    }
    return 0;
  });
}

void FileCache::keep(std::string_view key, int fd) {
  struct stat status{};
  ::fstat(fd, &status);
  keep(key, static_cast<std::uint64_t>(status.st_size), [&](int file) {
    for (off_t done = 0; done < status.st_size;) {
      const auto sent = ::sendfile(file, fd, &done, static_cast<std::size_t>(status.st_size - done));
      if (sent <= 0) return sent < 0 ? errno : ENODATA;
    }
    return 0;
  });
}

void FileCache::trim() {
  if (std::exchange(added_, 0) == 0) return;
  std::vector<std::tuple<std::uint64_t, std::uint64_t, std::string>> by_use;
  for (const std::string& name : list_folder(folder_)) {
    std::string path = fmt::format("{}/{}", folder_, name);
    struct stat status{};
    if (name.ends_with(cached_ending) && ::lstat(path.c_str(), &status) == 0)
      by_use.emplace_back(nanoseconds_of(status.st_mtim), std::max(status.st_size, status.st_blocks * 512),
                          std::move(path));
  }
  std::ranges::sort(by_use, std::greater{});
  std::uint64_t kept = 0;
  for (const auto& [used, size, path] : by_use) {
    if ((kept += size) > limit_) ::unlink(path.c_str());
  }
}

}  // namespace hodo::symbols
