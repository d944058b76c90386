#include "base/io/mapped_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/core/error.hpp"
#include "base/io/files.hpp"

namespace hodo {

namespace {

/// Returns 0, or the `errno` that stopped it.
int map_whole_file(int fd, Bytes& bytes) {
  struct stat status{};
  if (::fstat(fd, &status) != 0) return errno;
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return 0;
  void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
  if (start == MAP_FAILED) return errno;
  bytes = {static_cast<const std::byte*>(start), size};
  return 0;
}

}  // namespace

MappedFile::MappedFile(int fd, const std::string& name) {
  if (const int code = map_whole_file(fd, bytes_)) throw system_error(fmt::format("cannot map '{}'", name), code);
}

MappedFile MappedFile::open(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    throw Error{fmt::format("cannot read '{}'", path), "it is not a regular file", "name a file"};
  }
  return {open_for_reading(path).get(), path};
}

std::optional<MappedFile> MappedFile::try_open(const std::string& path) {
  if (struct stat status{}; ::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const UniqueFd fd{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  MappedFile file;
  const int code = fd ? map_whole_file(fd.get(), file.bytes_) : errno;
  if (code == 0) return file;
  if (const SystemError error = system_error(fmt::format("cannot map '{}'", path), code); error.is_shortage())
    throw SystemError{error};
  return std::nullopt;
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) ::munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

void MappedFile::prefetch(Bytes part) const { advise(part, MADV_POPULATE_READ); }

void MappedFile::release(Bytes part) const {
  advise(part, MADV_DONTNEED);
  // Touching one page can map a whole huge page, and so bring back parts that were released. Those are swept up from
  // far enough behind that no other thread is still reading them.
  constexpr std::size_t lag = 4 << 20;
  const auto offset = reinterpret_cast<std::uintptr_t>(part.data()) - reinterpret_cast<std::uintptr_t>(bytes_.data());
  if (offset <= lag || offset > bytes_.size()) return;
  advise(bytes_.first(offset - lag).last(std::min(offset - lag, lag + part.size())), MADV_DONTNEED);
}

void MappedFile::advise(Bytes part, int advice) const {
  const auto start = reinterpret_cast<std::uintptr_t>(part.data());
  const auto offset = start - reinterpret_cast<std::uintptr_t>(bytes_.data());
  if (slice(bytes_, offset, part.size()).empty()) return;
  const auto slack = start % static_cast<std::uintptr_t>(::getpagesize());
  ::madvise(reinterpret_cast<void*>(start - slack), part.size() + slack, advice);
}

}  // namespace hodo
