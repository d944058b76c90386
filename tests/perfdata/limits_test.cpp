#include <zstd.h>

#include "base/core/hash_map.hpp"
#include "base/io/files.hpp"
#include "perfdata/recording.hpp"
#include "support/recording_builder.hpp"
#include "support/support.hpp"

namespace hodo::perfdata {
namespace {

constexpr std::size_t samples_in_four_mib = 1024;

/// Each compressed record is some hundred bytes that stand for 4 MiB of samples.
std::string recording_that_expands(std::size_t mib) {
  test::RecordingBuilder plain;
  plain.sample({.chain = std::vector<std::uint64_t>(506)});
  while (plain.records.size() < 4 << 20) plain.records += plain.records;
  std::string packed(UINT16_MAX, '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), plain.records.data(), plain.records.size(), 1));
  test::RecordingBuilder builder;
  for (std::size_t done = 0; done < mib; done += 4) builder.record(record_type::compressed, 0, packed);
  return builder.pipe();
}

TEST(ReaderLimits, AllowAVeryRepetitiveRecording) {
  const auto recording = Recording::from_bytes(recording_that_expands(64));
  EXPECT_TRUE(recording.complete());
  EXPECT_EQ(recording.index().count(PERF_RECORD_SAMPLE), 16 * samples_in_four_mib);
}

/// Whichever is tightest here refuses it: the limit, the scratch folder or the memory.
TEST(ReaderLimits, RefuseABombBeforeWritingItOut) {
  const auto written = [] {
    const auto counts = try_read_file("/proc/self/io").value_or("");
    const auto at = counts.find("wchar: ");
    return at == std::string::npos ? std::nullopt : std::optional{std::stoull(counts.substr(at + 7))};
  };
  const auto before = written();
  const auto error = test::error_of([] { return Recording::from_bytes(recording_that_expands(2048), "bomb"); });
  EXPECT_TRUE(test::contains(error, "cannot read 'bomb': it decompresses to more than"));
  HODO_NEED(io_accounting);
  EXPECT_LT(written().value() - before.value(), 64U << 20);
}

TEST(ReaderLimits, AllowSoManyEventsAndNoMore) {
  test::RecordingBuilder builder;
  builder.event_count = 65'536;
  EXPECT_EQ(Recording::from_bytes(builder.sample({}).file()).events().all().size(), 65'536U);
  ++builder.event_count;
  EXPECT_TRUE(
      test::contains(test::error_of([&] { return Recording::from_bytes(builder.pipe()); }), "limit of 65,536 events"));
}

TEST(ReaderLimits, ATableThatCannotGrowEndsInAMessage) {
  HODO_NEED(no_sanitizer);
  EXPECT_EXIT(HashSet<std::string>{}.reserve(std::size_t{1} << 52), testing::ExitedWithCode(1), "out of memory");
}

}  // namespace
}  // namespace hodo::perfdata
