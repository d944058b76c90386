#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

namespace hodo {

/// Text under construction. Every call but `print` is cheap enough to make once per sample.
class TextBuffer {
 public:
  TextBuffer() = default;
  TextBuffer(TextBuffer&& other) noexcept { swap(other); }
  TextBuffer& operator=(TextBuffer&& other) noexcept {
    swap(other);
    return *this;
  }

  [[nodiscard]] std::string_view view() const { return {data_.get(), size_}; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  void clear() { size_ = 0; }
  void truncate(std::size_t size) { size_ = std::min(size, size_); }

  /// Room for `count` more characters. Write there, then `advance` by as many as were used.
  [[nodiscard]] char* reserve(std::size_t count) {
    if (count >= capacity_ - size_) [[unlikely]]
      grow(count);
    return data_.get() + size_;
  }
  void advance(std::size_t count) { size_ += count; }

  void append(char character) {
    *reserve(1) = character;
    ++size_;
  }
  void append(std::string_view text) {
    std::copy_n(text.data(), text.size(), reserve(text.size()));
    size_ += text.size();
  }
  void fill(std::size_t count, char character = ' ') {
    std::memset(reserve(count), character, count);
    size_ += count;
  }
  /// `text` at the right of a field of `width` bytes, or at its left.
  void right(std::string_view text, std::size_t width, char padding = ' ') {
    if (text.size() < width) fill(width - text.size(), padding);
    append(text);
  }
  void left(std::string_view text, std::size_t width) {
    append(text);
    if (text.size() < width) fill(width - text.size());
  }

  template <class Integer>
  void decimal(Integer value, std::size_t width = 0, char padding = ' ') {
    // Fills and copies of a fixed size need no call.
    constexpr std::size_t room = 24;
    char digits[room];
    const auto count = static_cast<std::size_t>(std::to_chars(digits, digits + room, value).ptr - digits);
    if (width > room) [[unlikely]]
      return right({digits, count}, width, padding);
    const std::size_t start = width - std::min(width, count);
    char* const at = reserve(2 * room);
    std::memset(at, padding, room);
    std::memcpy(at + start, digits, room);
    size_ += start + count;
  }
  void hex(std::uint64_t value, std::size_t width = 0, char padding = ' ') {
    const auto count = static_cast<std::size_t>(67 - std::countl_zero(value | 1)) / 4;
    if (count < width) fill(width - count, padding);
    value <<= 64 - 4 * count;
    const std::uint64_t digits[] = {hex_digits(value >> 32), hex_digits(value & UINT32_MAX)};
    std::memcpy(reserve(sizeof digits), digits, sizeof digits);
    size_ += count;
  }

  template <class... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    vprint(format, fmt::make_format_args(args...));
  }

 private:
  /// The eight digits of 32 bits, in the order of memory.
  [[nodiscard]] static std::uint64_t hex_digits(std::uint64_t bits) {
    static_assert(std::endian::native == std::endian::little);
    constexpr std::uint64_t ones = 0x0101010101010101;
    bits = (bits | bits << 16) & 0x0000ffff0000ffff;
    bits = (bits | bits << 8) & 0x00ff00ff00ff00ff;
    bits = __builtin_bswap64((bits | bits << 4) & 15 * ones);
    return bits + '0' * ones + ((bits + 6 * ones) >> 4 & ones) * ('a' - '9' - 1);
  }

  void swap(TextBuffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }
  void grow(std::size_t count);
  void vprint(fmt::string_view format, fmt::format_args args);

  std::unique_ptr<char[]> data_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace hodo
