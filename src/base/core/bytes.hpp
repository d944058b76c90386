#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>

namespace hodo {

using Bytes = std::span<const std::byte>;

/// Reads a value that need not be aligned. The caller has checked the bounds.
template <class T>
  requires std::is_trivially_copyable_v<T>
[[nodiscard]] inline T load(const std::byte* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

[[nodiscard]] inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
[[nodiscard]] inline Bytes to_bytes(std::string_view text) { return std::as_bytes(std::span{text}); }

template <class T>
  requires std::is_trivially_copyable_v<T>
[[nodiscard]] inline Bytes bytes_of(const T& value) {
  return std::as_bytes(std::span{&value, 1});
}

/// The text in a field that is padded with NULs.
[[nodiscard]] inline std::string_view text_before_nul(Bytes bytes) {
  const auto text = as_text(bytes);
  return text.substr(0, text.find('\0'));
}

/// The part of `bytes` that the range names, or nothing unless it lies wholly inside.
[[nodiscard]] inline Bytes slice(Bytes bytes, std::uint64_t offset, std::uint64_t size) {
  return offset <= bytes.size() && size <= bytes.size() - offset ? bytes.subspan(offset, size) : Bytes{};
}

/// Reads untrusted bytes in order. Reading past the end gives zeros and makes `ok()` false for good, so a parser
/// reads a whole structure and checks once.
class Cursor {
 public:
  Cursor() = default;
  explicit Cursor(Bytes bytes) : at_{bytes.data()}, end_{bytes.data() + bytes.size()} {}

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] bool at_end() const { return at_ == end_; }
  [[nodiscard]] std::size_t remaining() const { return static_cast<std::size_t>(end_ - at_); }
  [[nodiscard]] Bytes rest() const { return {at_, end_}; }
  [[nodiscard]] const std::byte* position() const { return at_; }

  void fail() {
    ok_ = false;
    at_ = end_;
  }

  Bytes take(std::uint64_t size) {
    if (size > remaining()) [[unlikely]] {
      fail();
      return {};
    }
    at_ += size;
    return {at_ - size, size};
  }

  /// `count` elements of `size` bytes each, where the product may overflow.
  Bytes take(std::uint64_t count, std::uint64_t size) {
    std::uint64_t total = 0;
    return take(__builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total);
  }

  void skip(std::uint64_t size) { take(size); }

  template <class T>
  T read() {
    if (sizeof(T) > remaining()) [[unlikely]] {
      fail();
      return T{};
    }
    at_ += sizeof(T);
    return load<T>(at_ - sizeof(T));
  }
  std::uint8_t u8() { return read<std::uint8_t>(); }
  std::uint16_t u16() { return read<std::uint16_t>(); }
  std::uint32_t u32() { return read<std::uint32_t>(); }
  std::uint64_t u64() { return read<std::uint64_t>(); }

  std::uint64_t uleb() { return leb<false>(); }
  std::int64_t sleb() { return static_cast<std::int64_t>(leb<true>()); }

  /// Text up to a NUL, which is consumed too.
  std::string_view c_string() {
    const auto text = text_before_nul(rest());
    skip(text.size() + 1);
    return ok_ ? text : std::string_view{};
  }

 private:
  template <bool is_signed>
  std::uint64_t leb() {
    std::uint64_t value = 0;
    for (std::uint64_t shift = 0;; shift += 7) {
      const std::uint64_t byte = u8();
      if (shift < 64) value |= (byte & 0x7f) << shift;
      if (byte & 0x80) continue;
      if (is_signed && (byte & 0x40) && shift < 57) value |= ~std::uint64_t{0} << (shift + 7);
      return value;
    }
  }

  const std::byte* at_ = nullptr;
  const std::byte* end_ = nullptr;
  bool ok_ = true;
};

}  // namespace hodo
