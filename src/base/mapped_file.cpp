#include "base/mapped_file.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/files.hpp"

namespace hodo {

MappedFile::MappedFile(int fd, const std::string& name) {
  struct stat status{};
  void* start = MAP_FAILED;
  if (::fstat(fd, &status) == 0) {
    if (status.st_size == 0) return;
    start = ::mmap(nullptr, static_cast<std::size_t>(status.st_size), PROT_READ, MAP_PRIVATE, fd, 0);
  }
  if (start == MAP_FAILED) {
    const int code = errno;
    throw system_error(fmt::format("cannot map '{}'", name), code);
  }
  bytes_ = {static_cast<const std::byte*>(start), static_cast<std::size_t>(status.st_size)};
}

MappedFile MappedFile::open(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    throw Error{fmt::format("cannot read '{}'", path), "it is not a regular file", "name a file"};
  }
  return {open_for_reading(path).get(), path};
}

std::optional<MappedFile> MappedFile::try_open(const std::string& path) {
  // Absence is the common case when searching, and cheaper without an exception.
  if (::access(path.c_str(), R_OK) != 0) return std::nullopt;
  try {
    return open(path);
  } catch (const Error&) {
    return std::nullopt;
  }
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
