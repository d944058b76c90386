#include "perfdata/flatten.hpp"

#include <fmt/format.h>
#include <zstd.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "perfdata/byte_order.hpp"

namespace hodo::perfdata {

/// One zstd stream. A record may straddle the pieces it is fed, so the unused end of the output is kept.
class Flattener::Decompressor {
 public:
  /// Decompresses some of `input`. Returns false if it is damaged.
  bool advance(ZSTD_inBuffer& input, std::size_t used) {
    std::copy(buffer_.begin() + static_cast<std::ptrdiff_t>(used), buffer_.begin() + static_cast<std::ptrdiff_t>(size_),
              buffer_.begin());
    buffer_.resize(1 << 20);
    ZSTD_outBuffer output{buffer_.data(), buffer_.size(), size_ - used};
    const std::size_t result = ZSTD_decompressStream(context_.get(), &output, &input);
    size_ = output.pos;
    return ZSTD_isError(result) == 0;
  }
  [[nodiscard]] Bytes output() const { return Bytes{buffer_}.first(size_); }
  [[nodiscard]] bool full() const { return size_ == buffer_.size(); }

  std::size_t used = 0;
  bool failed = false;

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::vector<std::byte> buffer_;
  std::size_t size_ = 0;
};

Flattener::Flattener(Container& container, std::string name)
    : container_{container}, name_{std::move(name)}, events_{container.events}, scratch_{open_scratch_file()} {}

void Flattener::add_stream(Bytes stream, std::uint64_t file_offset) {
  budget_ += max_expansion * stream.size();
  const bool big_endian = container_.header.big_endian;
  const Framer framer{stream, big_endian, container_.header.pipe_mode};
  Decompressor decompressor;
  for (std::size_t position = 0; position < stream.size();) {
    const auto frame = framer.at(position);
    if (frame.size == 0) {
      container_.damage.push_back(framer.skip_damage(position));
      container_.damage.back().offset += file_offset;
      position += container_.damage.back().size;
      continue;
    }
    const auto type = frame.header.type;
    if (type == record_type::compressed || type == record_type::compressed2) {
      container_.header.compressed = true;
      pending_.append(as_text(bytes_of(perf_event_header{type, 0, sizeof(perf_event_header)})));  // Still counted.
      FileCursor body{stream.subspan(position, frame.size), big_endian};
      body.skip(sizeof frame.header);
      const auto compressed = type == record_type::compressed2 ? body.take(body.u64()) : body.rest();
      if (!decompressor.failed && !(body.ok() && emit_decompressed(decompressor, compressed))) {
        decompressor.failed = true;
        container_.damage.push_back({file_offset + position, stream.size() - position, "compressed data is damaged"});
      }
    } else {
      emit(stream.subspan(position, frame.size), frame.record_size);
    }
    position += frame.size;
  }
  if (!decompressor.failed && decompressor.used < decompressor.output().size()) {
    container_.damage.push_back({file_offset + stream.size(), 0, "the last compressed record is cut short"});
  }
}

bool Flattener::emit_decompressed(Decompressor& decompressor, Bytes compressed) {
  ZSTD_inBuffer input{compressed.data(), compressed.size(), 0};
  do {
    const bool intact = decompressor.advance(input, std::exchange(decompressor.used, 0));
    while (true) {
      const auto rest = decompressor.output().subspan(decompressor.used);
      const auto frame = Framer::measure(rest, container_.header.big_endian, false);
      if (frame.size == 0) break;
      emit(rest.first(frame.size), frame.record_size);
      decompressor.used += frame.size;
    }
    if (!intact || decompressor.output().size() - decompressor.used > UINT16_MAX) return false;
  } while (input.pos < input.size || decompressor.full());
  return true;
}

void Flattener::emit(Bytes frame, std::size_t record_size) {
  auto* const copy = reinterpret_cast<std::byte*>(pending_.reserve(frame.size()));
  pending_.append(as_text(frame));
  if (container_.header.big_endian) {
    swap_record({copy, record_size}, events_);
    if (load<perf_event_header>(copy).type == record_type::attr) {
      add_event_from_record(Bytes{copy, record_size}.subspan(sizeof(perf_event_header)), events_);
    }
  }
  if (pending_.size() >= 1 << 20) drain();
}

void Flattener::drain() {
  if (pending_.size() > budget_) {
    throw Error{fmt::format("cannot read '{}'", name_),
                fmt::format("it decompresses to more than the limit of {} times its size", max_expansion),
                "if it is genuine, decompress it first with 'perf inject'"};
  }
  budget_ -= pending_.size();
  if (const int code = write_fully(scratch_.get(), to_bytes(pending_.view())); code != 0) {
    throw system_error(fmt::format("cannot unpack '{}' into a scratch file", name_), code,
                       "set TMPDIR to a folder with more room");
  }
  pending_.clear();
}

MappedFile Flattener::finish() {
  drain();
  return {scratch_.get(), name_};
}

}  // namespace hodo::perfdata
