// Memory shared with the kernel through an event's descriptor.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

namespace hodo::kernel {

/// The kernel overwrites a read-only ring, and waits for the reader of a writable one.
enum class Access : std::uint8_t { read_only, read_write };

class Mapping {
 public:
  /// Nothing, with errno set, on failure.
  [[nodiscard]] static std::optional<Mapping> map(int fd, std::size_t offset, std::size_t size,
                                                  Access access) noexcept {
    const int protection = access == Access::read_only ? PROT_READ : PROT_READ | PROT_WRITE;
    void* address = ::mmap(nullptr, size, protection, MAP_SHARED, fd, static_cast<off_t>(offset));
    if (address == MAP_FAILED) return std::nullopt;
    return Mapping{address, size};
  }

  Mapping(Mapping&& other) noexcept : address_{std::exchange(other.address_, nullptr)}, size_{other.size_} {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(address_, other.address_);
    std::swap(size_, other.size_);
    return *this;
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (address_ != nullptr) ::munmap(address_, size_);
  }

  [[nodiscard]] void* address() const noexcept { return address_; }
  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return {static_cast<std::byte*>(address_), size_}; }
  void abandon() noexcept { address_ = nullptr; }

 private:
  Mapping(void* address, std::size_t size) : address_{address}, size_{size} {}
  void* address_;
  std::size_t size_;
};

}  // namespace hodo::kernel
