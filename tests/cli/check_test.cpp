#include <map>

#include "base/io/files.hpp"
#include "support/recording_builder.hpp"
#include "support/support.hpp"

namespace hodo {
namespace {

std::map<std::string, std::uint64_t> counts_in(const JsonValue& object) {
  std::map<std::string, std::uint64_t> counts;
  for (const auto& item : object.items()) counts[item.key()] = item.to_uint().value();
  return counts;
}

JsonValue check_corpus_file(const std::string& name) {
  return test::run_hodo({"check", "--format", "json", "-i", test::corpus_path("perf-data/" + name)}).json();
}

TEST(Check, AgreesWithPerfOnTheWholeCorpus) {
  HODO_NEED_CORPUS();
  const auto expected = JsonValue::parse(read_file(test::corpus_path("perf-data/expected.json")), "expected.json");
  ASSERT_GE(expected.items().size(), 60U);
  for (const auto& file : expected.items()) {
    SCOPED_TRACE(file.key());
    const auto check = check_corpus_file(file.key());
    EXPECT_EQ(check["complete"].to_bool(), file.key().find("trailing-text") == std::string::npos);
    if (file["records"].is_null()) continue;
    EXPECT_EQ(counts_in(check["records"]), counts_in(file["records"]));
    for (const auto* key : {"samples", "total_period", "lost_events", "lost_samples"}) {
      EXPECT_EQ(check[key].to_uint(), file[key].to_uint()) << key;
    }
  }
}

TEST(Check, ReadsTheFilesThatNoPerfReads) {
  HODO_NEED_CORPUS();
  for (const auto& [name, samples, period] : {std::tuple{"zstd2-6.16.data", 7U, 692634U},
                                              {"zstd2-pipe-split-6.16.data", 547U, 942061728U},
                                              {"zstd2-pipe-trailing-text-6.16.data", 7U, 4949523U},
                                              {"simpleperf-private-records.data", 21U, 3300345U}}) {
    const auto check = check_corpus_file(name);
    EXPECT_EQ(check["samples"].to_uint(), samples) << name;
    EXPECT_EQ(check["total_period"].to_uint(), period) << name;
  }
  EXPECT_EQ(check_corpus_file("ppc64-bigendian-pipe.data")["samples"].to_uint(), 9997U);
}

TEST(Check, EveryCommandEndsWithTheSameWarningsOnceAndStrictMakesThemAStatus) {
  const test::TempDir folder;
  test::RecordingBuilder builder;
  builder.sample({}).words(PERF_RECORD_LOST, {1, 5}).words(PERF_RECORD_LOST, {1, 5}).sample({});
  folder.write("perf.data", builder.file());
  const auto check = test::shell("hodo check --format json", folder.path());
  EXPECT_EQ(check.status, 0);
  EXPECT_TRUE(test::contains(check.err, "lost 10 of 12 samples"));
  EXPECT_EQ(check.err.find("lost-samples"), check.err.rfind("lost-samples"));
  for (const std::string command : {"check --format csv", "report", "script"}) {
    const auto result = test::shell("cat perf.data | hodo " + command + " -i - --strict", folder.path());
    EXPECT_EQ(result.status, 3) << command;
    EXPECT_EQ(result.err, check.err) << command;
  }
}

TEST(Commands, BadUsageIsStatusTwoWithASuggestion) {
  for (const auto& [words, advice] : {std::pair{"chekc", "did you mean 'check'"},
                                      {"check --fromat json", "did you mean --format"},
                                      {"check --threads 0", "from 1 to 256"},
                                      {"script -F comm,+ip", "only changes"},
                                      {"script -F bogus", "choose from comm"},
                                      {"check -i", "needs a value"}}) {
    const auto result = test::shell(std::string{"hodo "} + words);
    EXPECT_EQ(result.status, 2) << words;
    EXPECT_TRUE(test::contains(result.err, advice));
  }
}

}  // namespace
}  // namespace hodo
