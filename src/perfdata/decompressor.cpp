#include "perfdata/decompressor.hpp"

#include <zstd.h>
#include <zstd_errors.h>

#include <cstring>
#include <new>

namespace hodo::perfdata {

bool Decompressor::advance(Bytes& input) {
  if (!context_) {
    context_ = {ZSTD_createDCtx(), ZSTD_freeDCtx};
    if (!context_) throw std::bad_alloc{};
    buffer_.resize(1 << 20);
  }
  const Bytes kept = output();
  std::memmove(buffer_.data(), kept.data(), kept.size());
  ZSTD_inBuffer from{input.data(), input.size(), 0};
  ZSTD_outBuffer to{buffer_.data(), buffer_.size(), kept.size()};
  const std::size_t result = ZSTD_decompressStream(context_.get(), &to, &from);
  if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc{};
  input = input.subspan(from.pos);
  used_ = 0;
  size_ = to.pos;
  return ZSTD_isError(result) == 0;
}

}  // namespace hodo::perfdata
