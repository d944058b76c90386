#include "perfdata/flatten.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <optional>

#include "base/core/arithmetic.hpp"
#include "base/core/error.hpp"
#include "base/io/files.hpp"
#include "base/text/display.hpp"
#include "perfdata/byte_order.hpp"

namespace hodo::perfdata {
namespace {

/// The limit on what a recording unpacks to: this size, plus this many times its own.
constexpr std::uint64_t always_unpacked = 1 << 30;
constexpr std::uint64_t max_expansion = 2000;
/// Few recordings pass this, so only those pay for being measured before they are written out.
constexpr std::uint64_t unmeasured_size = 32 << 20;
constexpr std::uint64_t unmeasured_expansion = 100;

bool holds_compressed(const Framer::Extent& extent) {
  return extent.header.type == record_type::compressed || extent.header.type == record_type::compressed2;
}

/// Nothing if the record is shorter than it says.
std::optional<Bytes> compressed_in(Bytes record, bool big_endian) {
  FileCursor cursor{record, big_endian};
  const bool states_size = cursor.record_header().type == record_type::compressed2;
  const Bytes compressed = states_size ? cursor.take(cursor.u64()) : cursor.rest();
  return cursor.ok() ? std::optional{compressed} : std::nullopt;
}

/// What a stream unpacks to, counted without keeping it. It stops soon after `most`.
std::uint64_t unpacked_size(Bytes stream, const Header& header, std::uint64_t most) {
  const Framer framer{stream, header.big_endian, header.pipe_mode};
  Decompressor decompressor;
  std::uint64_t size = 0;
  for (std::size_t position = 0; position < stream.size() && size <= most;) {
    const auto extent = framer.at(position);
    const Bytes record = stream.subspan(position, extent.size);
    position += extent.size != 0 ? extent.size : framer.skip_damage(position).size;
    if (extent.size == 0 || !holds_compressed(extent)) {
      size += extent.size;
      continue;
    }
    auto input = compressed_in(record, header.big_endian);
    do {
      if (!input || !decompressor.advance(*input)) return size;
      size += decompressor.output().size();
      decompressor.consume(decompressor.output().size());
    } while (size <= most && (!input->empty() || decompressor.is_full()));
  }
  return size;
}

/// A file system that states no size is taken to have room.
std::uint64_t free_bytes_beside(int fd) {
  struct statvfs status{};
  return ::fstatvfs(fd, &status) == 0 && status.f_blocks != 0 ? status.f_bavail * status.f_frsize : INT64_MAX;
}

std::uint64_t address_space_limit() {
  rlimit limit{};
  return ::getrlimit(RLIMIT_AS, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

}  // namespace

Flattener::Flattener(Container& container, std::string name)
    : container_{container}, name_{std::move(name)}, events_{container.events}, scratch_{open_scratch_file()} {}

void Flattener::add_stream(Bytes stream, std::uint64_t file_offset) {
  const std::uint64_t read_before = input_size_;
  input_size_ += stream.size();
  unmeasured_ = stream;
  written_before_stream_ = written_ + pending_.size();
  const bool big_endian = container_.header.big_endian;
  const Framer framer{stream, big_endian, container_.header.pipe_mode};
  Decompressor decompressor;
  bool decompresses = true;
  for (std::size_t position = 0; position < stream.size();) {
    const auto extent = framer.at(position);
    if (extent.size == 0) {
      container_.damage.push_back(framer.skip_damage(position));
      container_.damage.back().offset += file_offset;
      position += container_.damage.back().size;
      continue;
    }
    const Bytes record = stream.subspan(position, extent.size);
    read_ = read_before + position + extent.size;
    if (holds_compressed(extent)) {
      container_.header.compressed = true;
      // An empty record takes its place, so that it is still counted.
      pending_.append(as_text(bytes_of(perf_event_header{extent.header.type, 0, sizeof extent.header})));
      const auto compressed = compressed_in(record, big_endian);
      if (decompresses && !(compressed && emit_decompressed(decompressor, *compressed))) {
        decompresses = false;
        container_.damage.push_back({file_offset + position, stream.size() - position, "compressed data is damaged"});
      }
    } else {
      emit(record, extent.record_size);
    }
    position += extent.size;
  }
  if (decompresses && !decompressor.output().empty()) {
    container_.damage.push_back({file_offset + stream.size(), 0, "the last compressed record is cut short"});
  }
}

bool Flattener::emit_decompressed(Decompressor& decompressor, Bytes compressed) {
  do {
    const bool intact = decompressor.advance(compressed);
    while (true) {
      const auto extent = Framer::measure(decompressor.output(), container_.header.big_endian, false);
      if (extent.size == 0) break;
      emit(decompressor.output().first(extent.size), extent.record_size);
      decompressor.consume(extent.size);
    }
    // What is left can only be the start of a record if it is shorter than the longest.
    if (!intact || decompressor.output().size() > UINT16_MAX) return false;
  } while (!compressed.empty() || decompressor.is_full());
  return true;
}

void Flattener::emit(Bytes extent, std::size_t record_size) {
  auto* const copy = reinterpret_cast<std::byte*>(pending_.reserve(extent.size()));
  pending_.append(as_text(extent));
  if (container_.header.big_endian) {
    swap_record({copy, record_size}, events_);
    if (load<perf_event_header>(copy).type == record_type::attr) {
      add_event_from_record(Bytes{copy, record_size}.subspan(sizeof(perf_event_header)), events_);
    }
  }
  if (pending_.size() >= 1 << 20) drain();
}

void Flattener::drain() {
  if (!unmeasured_.empty() && written_ > unmeasured_size + unmeasured_expansion * read_) {
    require_room(std::exchange(unmeasured_, {}));
  }
  if (const int code = write_fully(scratch_.get(), to_bytes(pending_.view())); code != 0) {
    throw system_error(fmt::format("cannot unpack '{}' into a scratch file", name_), code,
                       "set TMPDIR to a folder with more room");
  }
  written_ += pending_.size();
  pending_.clear();
}

void Flattener::require_room(Bytes stream) const {
  struct Bound {
    std::uint64_t size;
    std::string what;
    const char* remedy;
  };
  const auto tightest = std::min<Bound>(
      {{always_unpacked + max_expansion * input_size_,
        fmt::format("the limit of {} plus {} times its size", size_text(always_unpacked), with_commas(max_expansion)),
        "if it is genuine, decompress it first with 'perf inject'"},
       {written_ + free_bytes_beside(scratch_.get()), "the room for a scratch file",
        "set TMPDIR to a folder with more room"},
       {address_space_limit(), "the limit on memory", "raise 'ulimit -v'"}},
      [](const Bound& left, const Bound& right) { return left.size < right.size; });
  const std::uint64_t most = less_by(tightest.size, written_before_stream_);
  if (unpacked_size(stream, container_.header, most) <= most) return;
  throw Error{fmt::format("cannot read '{}'", name_),
              fmt::format("it decompresses to more than {}, {}", size_text(tightest.size), tightest.what),
              tightest.remedy};
}

MappedFile Flattener::finish() {
  drain();
  return {scratch_.get(), name_};
}

}  // namespace hodo::perfdata
