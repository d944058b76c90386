#include "regions/arena/shared_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "kernel/system.hpp"

namespace hodo::regions {
namespace {

constexpr std::size_t largest_shared_file = std::size_t{1} << 30;
constexpr auto sharing_failure = "cannot share memory for regions";

std::uint64_t inode_of(int fd) {
  struct stat status{};
  return ::fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_ino : 0;
}

}  // namespace

int lowest_private_descriptor() noexcept {
  return static_cast<int>(std::min<std::uint64_t>(kernel::descriptor_limit() / 2, 1024));
}

UniqueFd move_out_of_the_way(UniqueFd fd) noexcept {
  UniqueFd moved{::fcntl(fd.get(), F_DUPFD_CLOEXEC, lowest_private_descriptor())};
  return moved ? std::move(moved) : std::move(fd);
}

SharedFile::SharedFile(int fd, bool writable, std::size_t least_size) : writable_{writable} {
  struct stat status{};
  const int seals = ::fcntl(fd, F_GET_SEALS);
  const bool sealed = seals >= 0 && (seals & F_SEAL_SHRINK) != 0 && ::fstat(fd, &status) == 0;
  size_ = static_cast<std::size_t>(status.st_size);
  if (!sealed || size_ < least_size || size_ > largest_shared_file) {
    throw Error{sharing_failure, "the other process offered something else", "use one version of hodo and libhodo"};
  }
  void* address = ::mmap(nullptr, size_, PROT_NONE, MAP_SHARED | MAP_NORESERVE, fd, 0);
  if (address == MAP_FAILED) throw system_error(sharing_failure, errno, "raise 'ulimit -v'");
  data_ = static_cast<std::byte*>(address);
  ::madvise(address, size_, MADV_DONTDUMP);
  if (!admit(least_size)) {
    const int code = errno;
    ::munmap(address, size_);
    throw system_error(sharing_failure, code);
  }
}

SharedFile::SharedFile(SharedFile&& other) noexcept
    : fd_{std::move(other.fd_)},
      data_{std::exchange(other.data_, nullptr)},
      size_{other.size_},
      writable_{other.writable_} {}

SharedFile::~SharedFile() {
  if (data_ != nullptr) ::munmap(data_, size_);
}

SharedFile SharedFile::create(const char* label, std::size_t size, std::size_t least_size) {
  // Growing a file past these limits raises SIGXFSZ, or leaves the program no address space.
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) == 0) size = std::min<std::size_t>(size, limit.rlim_cur);
  if (size < least_size) throw Error{sharing_failure, "the limit on file size is too low", "raise 'ulimit -f'"};
  if (::getrlimit(RLIMIT_AS, &limit) == 0) size = std::clamp<std::size_t>(limit.rlim_cur / 16, least_size, size);

  UniqueFd fd{::memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  if (!fd || ::ftruncate(fd.get(), static_cast<off_t>(size)) != 0 ||
      ::fcntl(fd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    throw system_error(sharing_failure, errno);
  }
  SharedFile file{fd.get(), true, least_size};
  file.fd_ = move_out_of_the_way(std::move(fd));
  return file;
}

SharedFile SharedFile::receive(UniqueFd fd, std::size_t least_size) { return {fd.get(), false, least_size}; }

std::string SharedFile::locator() const { return fmt::format("{}:{}:{}", ::getpid(), fd(), inode_of(fd())); }

SharedFile SharedFile::find(std::string_view locator, std::size_t least_size) {
  const auto parts = split(locator, ":");
  const auto number = [&](std::size_t index) {
    return parts.size() == 3 ? parse_unsigned(parts[index]) : std::nullopt;
  };
  const auto pid = number(0);
  const auto fd = number(1);
  const auto inode = number(2);
  if (!pid || !fd || !inode || *inode == 0) throw Error{sharing_failure, "the environment names it wrongly"};
  if (inode_of(static_cast<int>(*fd)) == *inode) return {static_cast<int>(*fd), true, least_size};

  // Something between hodo and this program closed the descriptor. Look before opening: the pid may be another's now.
  const auto path = fmt::format("/proc/{}/fd/{}", *pid, *fd);
  struct stat status{};
  const bool is_ours = ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == *inode;
  const UniqueFd reopened{is_ours ? ::open(path.c_str(), O_RDWR | O_CLOEXEC) : -1};
  if (!reopened) {
    throw Error{sharing_failure, "hodo has ended, or its descriptor was closed and it runs as another user",
                "run hodo directly on the program"};
  }
  return {reopened.get(), true, least_size};
}

bool SharedFile::admit(std::size_t end) const noexcept {
  return end <= size_ && ::mprotect(data_, end, writable_ ? PROT_READ | PROT_WRITE : PROT_READ) == 0;
}

}  // namespace hodo::regions
