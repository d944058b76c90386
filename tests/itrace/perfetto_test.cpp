// The Perfetto export, as protoc reads it.

#include <algorithm>
#include <cstdlib>
#include <set>
#include <tuple>

#include "base/text/text.hpp"
#include "toy/toy_run.hpp"

namespace hodo::test {
namespace {

struct Slice {
  std::uint64_t tid = 0;
  std::size_t depth = 0;
  std::string name;
  std::uint64_t start = 0;
  std::uint64_t end = 0;

  auto operator<=>(const Slice&) const = default;
};

struct Timeline {
  std::vector<Slice> slices;
  std::uint64_t samples = 0;
  std::uint64_t period = 0;
  std::set<std::string> warnings;
};

/// One packet's values, by paths such as "track_event.type".
using Packet = std::multimap<std::string, std::string>;

std::vector<Packet> decode_packets(const std::string& path) {
  const char* whole_schema = std::getenv("HODO_PERFETTO_SCHEMA");
  const std::string schema = whole_schema != nullptr ? whole_schema : source_path("tests/itrace/perfetto_trace.proto");
  const Result decoded = shell("protoc --decode perfetto.protos.Trace -I \"$(dirname '" + schema + "')\" '" + schema +
                               "' < '" + path + "'");
  EXPECT_EQ(decoded.status, 0) << decoded.err;
  std::vector<Packet> packets;
  std::vector<std::string> scopes;
  for (const auto line : split(decoded.out, "\n")) {
    const std::string name{line.substr(0, line.find_first_of(" :"))};
    EXPECT_FALSE(parse_unsigned(name)) << "a field that the schema lacks";
    if (line == "}") {
      scopes.pop_back();
    } else if (scopes.empty()) {
      packets.emplace_back();
      scopes.emplace_back();
    } else if (line.ends_with('{')) {
      scopes.push_back(scopes.back() + name + ".");
    } else {
      const auto value = line.substr(name.size() + 2);
      packets.back().emplace(scopes.back() + name, value.starts_with('"') ? value.substr(1, value.size() - 2) : value);
    }
  }
  return packets;
}

/// Checks on the way that slices nest, that time never goes back, and that what is referred to was interned.
Timeline export_timeline(const ToyRun& toy, std::vector<std::string> flags) {
  flags.insert(flags.begin(), {"export", "--to", "perfetto", "-o", toy.folder / "out.pftrace"});
  std::ignore = toy.hodo(flags);
  Timeline timeline;
  std::map<std::string, std::string> names;
  std::map<std::string, std::uint64_t> tids;
  std::map<std::string, std::vector<Slice>> open;
  std::map<std::string, std::uint64_t> latest;
  std::map<std::string, std::uint64_t> counters;
  std::set<std::string> stacks;
  for (const Packet& packet : decode_packets(toy.folder / "out.pftrace")) {
    const auto text = [&](const char* key) { return packet.contains(key) ? packet.find(key)->second : ""; };
    const auto number = [&](const char* key) { return parse_unsigned(text(key)).value_or(0); };
    names.emplace(text("interned_data.event_names.iid"), text("interned_data.event_names.name"));
    tids.emplace(text("track_descriptor.uuid"), number("track_descriptor.thread.tid"));
    stacks.insert(text("interned_data.callstacks.iid"));
    if (packet.contains("perf_sample.cpu")) {
      ++timeline.samples;
      counters[text("perf_sample.cpu")] = number("perf_sample.timebase_count");
      EXPECT_TRUE(stacks.contains(text("perf_sample.callstack_iid")));
    }
    const std::string type = text("track_event.type");
    const std::string track = text("track_event.track_uuid");
    if (type == "TYPE_INSTANT") timeline.warnings.insert(text("track_event.name"));
    if (!type.starts_with("TYPE_SLICE")) continue;
    EXPECT_GE(number("timestamp"), std::exchange(latest[track], number("timestamp")));
    if (type == "TYPE_SLICE_BEGIN") {
      const auto name =
          packet.contains("track_event.name") ? text("track_event.name") : names.at(text("track_event.name_iid"));
      open[track].push_back({tids.at(track), open[track].size(), name, number("timestamp")});
    } else {
      timeline.slices.push_back(open[track].at(open[track].size() - 1));
      timeline.slices.back().end = number("timestamp");
      open[track].pop_back();
    }
  }
  for (const auto& [track, slices] : open) EXPECT_TRUE(slices.empty());
  for (const auto& [cpu, count] : counters) timeline.period += count;
  std::sort(timeline.slices.begin(), timeline.slices.end());
  return timeline;
}

TEST(Perfetto, HasEveryCallAsASliceAndTheSamplesOfTheReport) {
  HODO_NEED_PROGRAM("protoc");
  const ToyRun toy{{.seed = 60, .slices = 10, .cycle_accurate = true}};
  const Timeline timeline = export_timeline(toy, {"--itrace=i100ig"});
  const auto report = toy.hodo({"report", "--itrace=i100ig", "--format", "json"}).json()["events"].items().back();
  EXPECT_EQ(timeline.samples, report["samples"].to_uint());
  EXPECT_EQ(timeline.period, report["period"].to_uint());
  const auto calls =
      std::count_if(timeline.slices.begin(), timeline.slices.end(), [](auto& slice) { return slice.depth > 0; });
  EXPECT_EQ(calls, toy.hodo({"trace", "--format", "json"}).json()["calls"].to_uint());
  for (const Slice& slice : timeline.slices) {
    EXPECT_TRUE(slice.name.starts_with(slice.tid == 700 ? "alpha_" : "beta_")) << slice.name;
    EXPECT_EQ(slice.name.ends_with("_main"), slice.depth == 0) << slice.name;
  }
}

TEST(Perfetto, FiltersShrinkItAndLeaveTheOtherSlicesUnchanged) {
  HODO_NEED_PROGRAM("protoc");
  const ToyRun toy{{.seed = 61, .slices = 10, .kernel = true, .cycle_accurate = true}};
  const auto all = export_timeline(toy, {}).slices;
  const auto expect_only = [&](std::vector<std::string> flags, auto keeps) {
    std::vector<Slice> expected;
    std::copy_if(all.begin(), all.end(), std::back_inserter(expected), keeps);
    EXPECT_GT(expected.size(), 0U) << flags[0];
    EXPECT_LT(expected.size(), all.size()) << flags[0];
    EXPECT_TRUE(export_timeline(toy, flags).slices == expected) << flags[0];
  };
  expect_only({"--min-duration", "150ns"}, [](const Slice& slice) { return slice.end - slice.start >= 150; });
  expect_only({"--tid", "702"}, [](const Slice& slice) { return slice.tid == 702; });
  expect_only({"--time", "1000.005002,1000.005004"},
              [](const Slice& slice) { return slice.end >= 1000'005'002'000 && slice.start <= 1000'005'004'000; });
}

TEST(Perfetto, NoCallSpansAGap) {
  HODO_NEED_PROGRAM("protoc");
  const ToyRun toy{{.seed = 62, .slices = 12, .overflows = true}};
  const Timeline timeline = export_timeline(toy, {});
  std::uint64_t gaps = 0;
  for (const Slice& slice : timeline.slices) {
    if (slice.name != "[gap: Overflow packet]") continue;
    ++gaps;
    EXPECT_EQ(slice.depth, 0U);
  }
  EXPECT_GT(gaps, 0U);
  EXPECT_EQ(gaps, toy.truth.overflows);
  EXPECT_TRUE(timeline.warnings.contains("trace-overflow"));
}

TEST(Perfetto, InventsNoTimes) {
  const ToyRun toy{{.switches = trace::SwitchSource::none, .timed = false}};
  const Result result = run_hodo({"export", "-i", toy.truth.path, "--to", "perfetto", "-o", toy.folder / "out"});
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(contains(result.err, "no time"));
}

}  // namespace
}  // namespace hodo::test
