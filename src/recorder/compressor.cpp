#include "recorder/compressor.hpp"

#include <fmt/format.h>
#include <zstd.h>

#include <array>
#include <utility>

#include "base/core/error.hpp"
#include "base/text/text.hpp"
#include "recorder/record_filter.hpp"

namespace hodo::recorder {
namespace {

/// All COMPRESSED records form one zstd stream, and a record inside may straddle two of them.
class Compressor final : public RecordFilter {
 public:
  Compressor(std::unique_ptr<perfdata::Sink> next, int level) : RecordFilter{std::move(next)}, level_{level} {
    if (!context_) throw std::bad_alloc{};
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, level);
  }

  void begin(const perfdata::Preamble& preamble) override {
    constexpr std::uint32_t version = 0;
    constexpr std::uint32_t zstd = 1;
    constexpr std::uint32_t ratio = 0;  // Not known yet.
    auto described = preamble;
    const auto fields = std::array{version, zstd, static_cast<std::uint32_t>(level_), ratio, unpacked_limit};
    described.features[perfdata::feature::compressed].put(bytes_of(fields));
    RecordFilter::begin(described);
  }

  void write(Bytes records) override {
    packed_.clear();
    for (std::size_t at = 0; at < records.size(); at += piece_size) {
      ZSTD_inBuffer input{&records[at], std::min(piece_size, records.size() - at), 0};
      ZSTD_outBuffer output{block_.data(), block_.size(), 0};
      const auto status = ZSTD_compressStream2(context_.get(), &output, &input, ZSTD_e_flush);
      if (status != 0) throw Error{"cannot compress the recording", ZSTD_getErrorName(status), "record without -z"};
      const auto start = packed_.begin_record(perfdata::record_type::compressed);
      packed_.put(Bytes{block_}.first(output.pos));
      packed_.end_record(start);
    }
    RecordFilter::write(packed_.bytes());
  }

 private:
  /// Fits one record even if it does not shrink.
  static constexpr std::size_t piece_size = 63 << 10;
  /// perf sets this much aside for each record.
  static constexpr std::uint32_t unpacked_limit = 128 << 10;

  int level_;
  std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context_{ZSTD_createCCtx(), &ZSTD_freeCCtx};
  std::array<std::byte, perfdata::ByteBuilder::max_record_size - sizeof(perf_event_header)> block_{};
  perfdata::ByteBuilder packed_;
};

}  // namespace

int parse_compression_level(std::string_view text) {
  const auto level = parse_unsigned(text).value_or(0);
  if (level >= 1 && std::cmp_less_equal(level, ZSTD_maxCLevel())) return static_cast<int>(level);
  throw UsageError{fmt::format("bad compression level '{}'", text), "",
                   fmt::format("give a number from 1 to {}", ZSTD_maxCLevel())};
}

std::unique_ptr<perfdata::Sink> make_compressor(std::unique_ptr<perfdata::Sink> next, int level) {
  return std::make_unique<Compressor>(std::move(next), level);
}

}  // namespace hodo::recorder
