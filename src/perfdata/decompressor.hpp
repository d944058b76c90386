#pragma once

#include <memory>
#include <vector>

#include "base/core/bytes.hpp"

struct ZSTD_DCtx_s;

namespace hodo::perfdata {

/// One zstd stream, which comes in pieces. A record may straddle them, so output is kept until it is consumed.
class Decompressor {
 public:
  /// Decompresses some of `input`, and takes that off it. Returns false if it is damaged.
  [[nodiscard]] bool advance(Bytes& input);
  /// Whether `advance` may give more even with no input.
  [[nodiscard]] bool is_full() const { return size_ == buffer_.size(); }

  [[nodiscard]] Bytes output() const { return Bytes{buffer_}.subspan(used_, size_ - used_); }
  void consume(std::size_t size) { used_ += size; }

 private:
  std::shared_ptr<ZSTD_DCtx_s> context_;
  std::vector<std::byte> buffer_;
  std::size_t used_ = 0;
  std::size_t size_ = 0;
};

}  // namespace hodo::perfdata
