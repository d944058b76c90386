#pragma once

#include "base/mapped_file.hpp"
#include "base/text_buffer.hpp"
#include "base/unique_fd.hpp"
#include "perfdata/container.hpp"

namespace hodo::perfdata {

/// Rewrites compressed, big-endian or split recordings as one plain stream in a scratch file, so that everything
/// downstream has one fast path and the heap stays small.
class Flattener {
 public:
  /// Decompressed data may be this many times the size of its input, and always a gigabyte.
  static constexpr std::uint64_t max_expansion = 2000;

  /// Adds what it cannot read to `container.damage`.
  Flattener(Container& container, std::string name);

  /// Each stream has its own compression state.
  void add_stream(Bytes stream, std::uint64_t file_offset);
  [[nodiscard]] MappedFile finish();

 private:
  class Decompressor;

  void emit(Bytes frame, std::size_t record_size);
  bool emit_decompressed(Decompressor& decompressor, Bytes compressed);
  void drain();

  Container& container_;
  std::string name_;
  EventList events_;  ///< Grows as ATTR records pass, for swapping.
  UniqueFd scratch_;
  TextBuffer pending_;
  std::uint64_t budget_ = std::uint64_t{1} << 30;
};

}  // namespace hodo::perfdata
