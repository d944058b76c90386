#pragma once

#include "base/core/text_buffer.hpp"
#include "base/io/mapped_file.hpp"
#include "base/io/unique_fd.hpp"
#include "perfdata/container.hpp"
#include "perfdata/decompressor.hpp"

namespace hodo::perfdata {

/// Rewrites compressed, big-endian or split recordings as one plain stream in a scratch file, so that everything
/// downstream has one fast path and the heap stays small.
class Flattener {
 public:
  /// Adds what it cannot read to `container.damage`.
  Flattener(Container& container, std::string name);

  /// Each stream has its own compression state. Throws, having written little, if it unpacks to too much.
  void add_stream(Bytes stream, std::uint64_t file_offset);
  [[nodiscard]] MappedFile finish();

 private:
  void emit(Bytes extent, std::size_t record_size);
  bool emit_decompressed(Decompressor& decompressor, Bytes compressed);
  void drain();
  void require_room(Bytes stream) const;

  Container& container_;
  std::string name_;
  EventList events_;  ///< Grows as ATTR records pass, for swapping.
  UniqueFd scratch_;
  TextBuffer pending_;
  std::uint64_t input_size_ = 0;  ///< Of all streams so far.
  std::uint64_t read_ = 0;
  std::uint64_t written_ = 0;
  std::uint64_t written_before_stream_ = 0;
  Bytes unmeasured_;  ///< The current stream, until it is known to fit.
};

}  // namespace hodo::perfdata
