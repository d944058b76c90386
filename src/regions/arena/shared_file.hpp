// Memory that a measured program shares with hodo. It has no name, so nothing can be left behind.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/io/unique_fd.hpp"

namespace hodo::regions {

/// The lowest descriptor number that the library takes in a measured program. Staying above the program's own leaves it
/// at least half of its limit, and keeps us clear of numbers that it closes and reuses.
[[nodiscard]] int lowest_private_descriptor() noexcept;
/// Moves a descriptor there if there is room.
[[nodiscard]] UniqueFd move_out_of_the_way(UniqueFd fd) noexcept;

/// A sparse file in memory that nobody can shrink, so that touching its mapping cannot raise SIGBUS.
class SharedFile {
 public:
  /// Smaller than `size` if the limit on file size demands it, but at least `least_size`. These throw an Error.
  [[nodiscard]] static SharedFile create(const char* label, std::size_t size, std::size_t least_size);
  /// Takes a descriptor from another process, for reading only.
  [[nodiscard]] static SharedFile receive(UniqueFd fd, std::size_t least_size);
  /// Finds the file that an ancestor's `locator` names.
  [[nodiscard]] static SharedFile find(std::string_view locator, std::size_t least_size);

  SharedFile(SharedFile&& other) noexcept;
  SharedFile& operator=(SharedFile&&) = delete;
  ~SharedFile();

  /// Text for a descendant's environment. It works whether or not `fd()` is inherited.
  [[nodiscard]] std::string locator() const;
  /// -1 for a file that was found.
  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Only the first `least_size` bytes can be touched until this admits more. Otherwise a program that locks all its
  /// memory would make the whole file real.
  [[nodiscard]] bool admit(std::size_t end) const noexcept;

 private:
  SharedFile(int fd, bool writable, std::size_t least_size);

  UniqueFd fd_;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  bool writable_;
};

}  // namespace hodo::regions
