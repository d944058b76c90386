#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/core/bytes.hpp"

namespace hodo {

/// Stands for a file's bytes where it has no build id.
enum class ContentId : std::uint64_t {};
inline constexpr ContentId unknown_content{0};
/// The mapped file was gone before the recorder could look, so whatever is at its path is another.
inline constexpr ContentId replaced_content{1};

/// A GNU build id, cut to the 20 bytes that recordings hold.
class BuildId {
 public:
  static constexpr std::size_t max_size = 20;

  BuildId() = default;
  explicit BuildId(Bytes bytes);
  /// The id in a run of ELF notes, such as a PT_NOTE segment or /sys/kernel/notes; empty if there is none.
  [[nodiscard]] static BuildId from_notes(Bytes notes);
  /// The id in a native-endian ELF file's note segments; empty if there is none.
  [[nodiscard]] static BuildId from_elf(Bytes file);

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] Bytes bytes() const { return Bytes{bytes_}.first(size_); }
  [[nodiscard]] std::string hex() const;

  /// Old recordings pad shorter ids with zeros, so the length does not count.
  friend bool operator==(const BuildId& left, const BuildId& right) { return left.bytes_ == right.bytes_; }
  friend auto operator<=>(const BuildId& left, const BuildId& right) { return left.bytes_ <=> right.bytes_; }

 private:
  std::array<std::byte, max_size> bytes_{};
  std::uint8_t size_ = 0;
};

}  // namespace hodo
