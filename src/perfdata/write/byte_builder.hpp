#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/core/bytes.hpp"

namespace hodo::perfdata {

/// Bytes in this machine's order, appended one field at a time.
class ByteBuilder {
 public:
  static constexpr std::size_t max_record_size = 0xfff8;

  void put(Bytes bytes) { bytes_.insert(bytes_.end(), bytes.begin(), bytes.end()); }
  void u32(std::uint64_t value) { put(bytes_of(static_cast<std::uint32_t>(value))); }
  void u64(std::uint64_t value) { put(bytes_of(value)); }
  void zeros(std::size_t count) { bytes_.resize(bytes_.size() + count); }

  /// The text, and at least one NUL, to a multiple of `unit` bytes.
  void padded(std::string_view text, std::size_t unit = 8) {
    put(to_bytes(text));
    zeros(unit - text.size() % unit);
  }
  /// The same after its 32-bit length, as feature sections hold text.
  void counted(std::string_view text) {
    u32(text.size() + 8 - text.size() % 8);
    padded(text);
  }

  /// Returns what `end_record` needs to fill in the size.
  [[nodiscard]] std::size_t begin_record(std::uint32_t type, std::uint16_t misc = 0) {
    put(bytes_of(perf_event_header{type, misc, 0}));
    return size() - sizeof(perf_event_header);
  }
  /// The caller keeps a record within `max_record_size`.
  void end_record(std::size_t start) {
    replace(start + offsetof(perf_event_header, size), static_cast<std::uint16_t>(size() - start));
  }

  template <class T>
  void replace(std::size_t offset, const T& value) {
    std::memcpy(bytes_.data() + offset, &value, sizeof value);
  }

  void truncate(std::size_t size) { bytes_.resize(size); }
  void clear() { bytes_.clear(); }
  [[nodiscard]] bool empty() const { return bytes_.empty(); }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  [[nodiscard]] Bytes bytes() const { return bytes_; }
  [[nodiscard]] std::span<std::byte> editable() { return bytes_; }

 private:
  std::vector<std::byte> bytes_;
};

}  // namespace hodo::perfdata
