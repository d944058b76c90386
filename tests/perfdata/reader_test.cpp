#include <sys/resource.h>
#include <zstd.h>

#include <random>

#include "base/io/files.hpp"
#include "perfdata/sample_fields.hpp"
#include "perfdata/time_order.hpp"
#include "perfdata/tracepoint_field.hpp"
#include "perfdata/tracepoint_printer.hpp"
#include "support/recording_builder.hpp"
#include "support/support.hpp"

namespace hodo::perfdata {
namespace {

using test::RecordingBuilder;

/// Each sample as text, in time order.
std::vector<std::string> samples_of(const Recording& recording) {
  std::vector<std::string> samples;
  TimeOrder order{recording};
  SampleFields fields;
  for (auto wave = order.next_wave(); !wave.empty(); wave = order.next_wave()) {
    for (const Moment moment : wave) {
      const auto record = recording.record_at(moment.position);
      const Event* event = recording.events().of_sample(record.body);
      if (event == nullptr || parse_sample(*event, record, fields) != SampleFault::none) continue;
      TextBuffer text;
      text.print("{} {} {:x} {} {} {}", event->name, raw(fields.tid), raw(fields.ip), raw(fields.time), fields.period,
                 fields.callchain.empty() ? 0 : fields.callchain[fields.callchain.size() - 1]);
      samples.emplace_back(text.view());
    }
  }
  return samples;
}

std::vector<std::string> samples_of(const std::string& bytes) { return samples_of(Recording::from_bytes(bytes)); }

RecordingBuilder two_events(std::uint64_t samples, bool big_endian = false) {
  RecordingBuilder builder{big_endian};
  builder.event_count = 2;
  builder.comm(42, "worker", 5).mmap(42, 0x400000, 0x10000, "/bin/app", 6);
  for (std::uint64_t i = 0; i < samples; ++i) {
    builder.sample({42, 0x401000 + i, 1000 + i, 10 + i, std::vector<std::uint64_t>(i % 5, 0x402000 + i), 1 + i % 2});
  }
  return builder;
}

/// One zstd stream, cut into records with no regard for those inside.
RecordingBuilder compressed(RecordingBuilder builder, std::uint32_t type) {
  const std::string plain = std::exchange(builder.records, {});
  ZSTD_CCtx* context = ZSTD_createCCtx();
  for (std::size_t at = 0; at < plain.size(); at += 333) {
    std::string packed(1024, '\0');
    ZSTD_inBuffer input{plain.data() + at, std::min<std::size_t>(333, plain.size() - at), 0};
    ZSTD_outBuffer output{packed.data(), packed.size(), 0};
    ZSTD_compressStream2(context, &output, &input, ZSTD_e_flush);
    packed.resize(output.pos);
    if (type == record_type::compressed2) {
      packed = std::string{as_text(bytes_of(output.pos))} + packed + std::string(-output.pos % 8, '\0');
    }
    builder.record(type, 0, packed).words(record_type::finished_round, {});
  }
  ZSTD_freeCCtx(context);
  return builder;
}

TEST(Reader, EveryFormOfARecordingGivesTheSameSamples) {
  const auto expected = samples_of(two_events(50).file());
  ASSERT_EQ(expected.size(), 50U);
  EXPECT_EQ(expected[1], "task-clock 42 401001 1001 11 4202497");
  for (const bool big_endian : {false, true}) {
    for (const std::uint32_t attr_size : {64U, 136U, 256U}) {
      auto builder = two_events(50, big_endian);
      builder.attr_size = attr_size;
      EXPECT_EQ(samples_of(builder.file()), expected) << big_endian << attr_size;
      EXPECT_EQ(samples_of(builder.pipe()), expected) << big_endian << attr_size;
    }
  }
  for (const auto type : {record_type::compressed, record_type::compressed2}) {
    EXPECT_EQ(samples_of(compressed(two_events(50), type).file()), expected);
    EXPECT_EQ(samples_of(compressed(two_events(50), type).pipe()), expected);
  }
}

TEST(Reader, TurnsBigEndianSideBandAround) {
  const auto recording = Recording::from_bytes(two_events(1, true).file());
  EXPECT_EQ(recording.header().host_name, "host");
  ASSERT_EQ(recording.index().side_band.size(), 2U);
  const Moment moment = recording.index().side_band[1];
  const auto map = MmapRecord::parse(recording.record_at(moment.position)).value();
  EXPECT_EQ(raw(moment.time), 6U);
  EXPECT_EQ(std::tuple(raw(map.pid), raw(map.start), map.path), std::tuple(42, 0x400000U, "/bin/app"));
}

TEST(Reader, CountsAndSkipsUnknownRecords) {
  auto builder = two_events(3);
  builder.words(200, {1, 2}).words(0xdeadbeef, {}).words(55, {7}).sample({.time = 2000}).words(201, {});
  const auto recording = Recording::from_bytes(builder.file());
  EXPECT_TRUE(recording.complete());
  EXPECT_EQ(recording.index().unknown_counts.size(), 4U);
  EXPECT_EQ(samples_of(recording).size(), 4U);
}

TEST(Reader, AFileCutAnywhereGivesItsWholeRecordsAndIsPartial) {
  const std::string file = two_events(12).file();
  const std::size_t data_offset = file.find(two_events(12).records);
  std::size_t whole = 0;
  for (std::size_t size = 0; size < file.size(); ++size) {
    while (whole < 12 && data_offset + two_events(whole + 1).records.size() <= size) ++whole;
    const auto error = test::error_of([&] {
      const auto recording = Recording::from_bytes(file.substr(0, size), "cut.data");
      EXPECT_EQ(samples_of(recording).size(), whole) << size;
      EXPECT_FALSE(recording.complete()) << size;
    });
    EXPECT_EQ(error.find("cut.data") != std::string::npos, size < data_offset) << size << error;
  }
}

TEST(Reader, AnUnfinishedHeaderHidesNoRecord) {
  std::string file = two_events(12).file();
  file.resize(file.find(two_events(12).records) + two_events(12).records.size());
  std::fill_n(file.begin() + offsetof(FileHeader, data) + offsetof(Section, size), 8, '\0');
  const auto recording = Recording::from_bytes(file);
  EXPECT_TRUE(recording.unfinished());
  EXPECT_EQ(samples_of(recording).size(), 12U);
}

TEST(Reader, ResumesAfterDamageAndSaysWhereItWas) {
  for (const char filler : {'\0', '\xff', 'x'}) {
    std::string file = two_events(40).file();
    const std::size_t at = file.find(two_events(40).records) + two_events(10).records.size();
    std::fill_n(file.begin() + static_cast<std::ptrdiff_t>(at), 8, filler);
    const auto recording = Recording::from_bytes(file);
    EXPECT_EQ(samples_of(recording).size(), 39U);
    ASSERT_EQ(recording.damage().size(), 1U);
    EXPECT_EQ(recording.damage()[0].offset, at);
  }
}

TEST(Reader, RandomDamageNeverInventsSamples) {
  std::mt19937 random{7};
  for (const auto& intact : {two_events(40).file(), two_events(40, true).pipe(),
                             compressed(two_events(40), record_type::compressed2).file()}) {
    for (int round = 0; round < 300; ++round) {
      std::string file = intact;
      file[random() % file.size()] = static_cast<char>(random());
      (void)test::error_of([&] { EXPECT_LE(samples_of(file).size(), 40U); });
    }
  }
}

TEST(Reader, NamesTheCauseWhenThereIsNothingToRead) {
  const test::TempDir folder;
  const auto error = [](const std::string& path) { return test::error_of([&] { (void)Recording::open(path); }); };
  EXPECT_TRUE(test::contains(error(folder / "absent"), "absent': No such file"));
  EXPECT_TRUE(test::contains(error(folder.write("empty", "")), "it is empty"));
  EXPECT_TRUE(test::contains(error(folder.write("text", "hello, world\n")), "not a perf.data"));
  EXPECT_TRUE(test::contains(error(folder.path()), "Is a directory"));
  EXPECT_TRUE(test::contains(error("/dev/zero"), "not a perf.data"));
}

TEST(Reader, JoinsTheFilesOfAThreadedRecording) {
  const test::TempDir folder;
  folder.write("data", two_events(2).file());
  folder.write("data.0", RecordingBuilder{}.sample({.time = 1}).records);
  folder.write("data.1", compressed(RecordingBuilder{}.sample({.time = 2}), record_type::compressed).records);
  EXPECT_EQ(samples_of(Recording::open(folder.path())).size(), 4U);
}

TEST(TimeOrder, SortsRingsThatWereWrittenInTurn) {
  std::mt19937 random{3};
  RecordingBuilder builder;
  std::array<std::uint64_t, 4> clocks{};
  const std::vector<std::uint64_t> chain(250, 1);
  constexpr std::size_t count = 10'000;
  for (std::size_t i = 0, ring = 0; i < count; ++i) {
    if (random() % 100 == 0) ring = random() % clocks.size();
    builder.sample({.time = clocks[ring] += random() % 3, .chain = chain});
  }
  const auto recording = Recording::from_bytes(builder.file());
  TimeOrder order{recording};
  std::vector<Moment> all;
  int waves = 0;
  for (auto wave = order.next_wave(); !wave.empty(); wave = order.next_wave(), ++waves) {
    all.insert(all.end(), wave.begin(), wave.end());
  }
  EXPECT_GT(waves, 1);
  EXPECT_EQ(all.size(), count);
  EXPECT_EQ(std::adjacent_find(all.begin(), all.end(), std::greater_equal{}), all.end());

  TimeOrder in_rounds{recording};
  std::vector<Moment> again;
  for (std::size_t batches = 1; batches != 0; in_rounds.end_round()) {
    batches = in_rounds.begin_round(3);
    for (std::size_t batch = batches; batch-- > 0;)
      in_rounds.read(batch,
                     [](const RecordView&, Moment moment, std::vector<Moment>& items) { items.push_back(moment); });
    while (!in_rounds.hand_out([&](Moment moment) { again.push_back(moment); }, 1 + random() % 500)) {
    }
  }
  EXPECT_EQ(again, all);
}

TEST(Index, IsTheSameOnAnyNumberOfThreads) {
  const auto facts_of = [](const std::string& file, unsigned threads) {
    Container container = read_container(to_bytes(file), "recording");
    const Index index = build_index(container, {}, threads).value();
    std::vector<std::uint64_t> positions;
    for (const auto* chunks : {&index.chunks, &index.chunks_with_switches}) {
      for (const Chunk& chunk : *chunks) {
        for (auto position = chunk.begin; position < chunk.end;) {
          const auto header = load<perf_event_header>(&container.data[position]);
          if (header.type == PERF_RECORD_SAMPLE || (is_switch(header.type) && chunks != &index.chunks))
            positions.push_back(position);
          position += header.size;
        }
      }
    }
    return std::tuple{index.counts,
                      index.unknown_counts,
                      index.side_band,
                      index.first_sample_time,
                      index.last_sample_time,
                      index.out_of_order,
                      container.damage.size(),
                      container.header.metadata,
                      positions};
  };
  // Every word of these chains looks like the header of a small record, which leads guesses astray.
  const std::vector<std::uint64_t> decoys(40, std::uint64_t{16} << 48 | PERF_RECORD_SAMPLE);
  const std::vector<std::uint64_t> plain(4, 1);
  for (unsigned seed = 0; seed < 400; ++seed) {
    std::mt19937 random{seed};
    RecordingBuilder builder;
    const unsigned samples_a_round = std::array{3U, 40U, 100U, 100'000U}[seed % 4];
    for (std::uint64_t time = 1; time <= 300; ++time) {
      const bool is_late = seed % 3 != 0 && random() % 100 == 0;
      builder.sample({.time = is_late ? 1 + random() % time : time, .chain = seed % 7 == 0 ? decoys : plain});
      if (random() % samples_a_round == 0) builder.record(record_type::finished_round, 0, "");
      if (random() % 20 == 0) builder.comm(1, "name", time);
      if (random() % 3 == 0) builder.words(PERF_RECORD_SWITCH, {}, 0, 1, time + 5);
      if (seed % 5 == 0 && random() % 100 == 0) builder.metadata(fmt::format("note={}\n", time));
    }
    std::string file = builder.file();
    if (seed % 11 == 0) file.replace(file.size() / 8 * (1 + random() % 6), 200, 200, '\0');
    for (const unsigned threads : {2U, 5U})
      EXPECT_TRUE(facts_of(file, threads) == facts_of(file, 1)) << seed << " on " << threads;
  }
}

TEST(SideBand, OfRingsFarApartInALargeFileIsNotMappedAgainAtEveryStep) {
  constexpr std::uint32_t records_a_ring = 20'000;
  const std::vector<std::uint64_t> chain(120, 1);
  RecordingBuilder builder;
  for (const std::uint32_t ring : {1U, 2U}) {
    for (std::uint64_t index = 0; index < records_a_ring; ++index)
      builder.comm(ring, "name", 2 * index + ring).sample({.time = 2 * index + ring, .chain = chain});
  }
  const test::TempDir folder;
  const auto recording = Recording::open(folder.write("large.data", builder.file()));
  ASSERT_GT(recording.data().size(), resident_file_limit);
  const auto faults = [] {
    rusage usage{};
    ::getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
  };
  const long before = faults();
  std::uint64_t visited = 0;
  recording.for_each_side_band([&](const RecordView& record, Moment moment) {
    visited += record.header.type == PERF_RECORD_COMM && raw(moment.time) == visited + 1 ? 1 : 0;
  });
  EXPECT_EQ(visited, 2 * records_a_ring);
  EXPECT_LT(faults() - before, recording.data().size() / 4096);
}

TEST(Tracepoints, AreNamedAndPrintedFromTheFilesOwnFormats) {
  HODO_NEED_CORPUS();
  for (const auto* name : {"tracepoints-6.6.data", "tracepoints-pipe-6.6.data"}) {
    const auto recording = Recording::open(test::corpus_path("perf-data/") + name);
    TracepointPrinter printer{recording.header().feature(feature::tracing_data)};
    TextBuffer text;
    SampleFields fields;
    recording.for_each_sample(recording.index().chunks[0], [&](const RecordView& record, std::uint64_t) {
      const Event& event = *recording.events().of_sample(record.body);
      ASSERT_EQ(parse_sample(event, record, fields), SampleFault::none);
      if (event.name != "sched:sched_switch") return;
      printer.print(text, event.attr.config, fields.raw);
      const TracepointFormats formats{recording.header().feature(feature::tracing_data)};
      EXPECT_EQ(field_of(formats, event.attr.config, "prev_pid")->number(fields.raw),
                load<std::uint32_t>(fields.raw.data() + 24));
      EXPECT_EQ(field_of(formats, event.attr.config, "prev_comm")->text(fields.raw),
                text_before_nul(fields.raw.subspan(8)));
    });
    EXPECT_TRUE(test::contains(text.view(), "==> next_comm=swapper"));
  }
}

}  // namespace
}  // namespace hodo::perfdata
