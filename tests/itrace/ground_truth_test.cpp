// What hodo makes of a simulated recording, beside what the simulator really did.

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/io/files.hpp"
#include "base/text/text.hpp"
#include "toy/toy_program.hpp"
#include "toy/toy_run.hpp"

namespace hodo::test {
namespace {

using BranchesByThread = std::map<int, std::vector<TrueBranch>>;

/// Those within user code.
BranchesByThread decoded_branches(const ToyRun& toy) {
  BranchesByThread branches;
  const auto is_user = [](std::uint64_t address) { return address != 0 && address >> 63 == 0; };
  for (const auto& line : words_of_lines(toy.hodo({"script", "--itrace=b", "-F", "tid,ip,addr"}).out)) {
    if (line.size() != 4) continue;
    const TrueBranch branch{parse_hex(line[1]).value(), parse_hex(line[3]).value()};
    if (is_user(branch.from) && is_user(branch.to)) branches[std::stoi(line[0])].push_back(branch);
  }
  return branches;
}

bool is_subsequence(const std::vector<TrueBranch>& part, const std::vector<TrueBranch>& whole) {
  auto next = whole.begin();
  return std::all_of(part.begin(), part.end(), [&](const TrueBranch& branch) {
    next = std::find(next, whole.end(), branch);
    return next != whole.end() && (++next, true);
  });
}

using Words = std::vector<std::string>;

Words joined(Words first, const Words& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

std::uint64_t counted_exactly(const ToyRun& toy, const Words& flags) {
  return toy.hodo(joined({"trace", "--format", "json"}, flags)).json()["instructions"].to_uint().value();
}

std::uint64_t counted_as_samples(const ToyRun& toy, const Words& flags) {
  return words_of_lines(toy.hodo(joined({"script", "--itrace=i0", "-F", "ip"}, flags)).out).size();
}

/// Several segments for each CPU.
constexpr Scenario long_run{
    .cpus = 3, .threads = 8, .slices = 120, .slice_instructions = 2500, .psb_bytes = 64, .kernel = true};

TEST(GroundTruth, ThreadsThatMoveBetweenCpusGetTheirOwnBranchesAndInstructions) {
  for (const bool kernel : {false, true}) {
    const ToyRun toy{{.seed = 40, .cpus = 3, .threads = 7, .kernel = kernel}};
    EXPECT_EQ(decoded_branches(toy), toy.truth.branches);
    for (const auto& [tid, count] : toy.truth.instructions) {
      const std::string thread = std::to_string(tid);
      EXPECT_EQ(counted_exactly(toy, {"--tid", thread, "--dsos", "alpha,beta"}), count);
      EXPECT_EQ(counted_exactly(toy, {"--tid", thread, "--totals"}), counted_as_samples(toy, {"--tid", thread}));
    }
  }
}

TEST(GroundTruth, EveryFilterChoosesTheSameInstructionsForTraceAsForScript) {
  for (const bool kernel : {false, true}) {
    const ToyRun toy{{.seed = 52, .cpus = 3, .kernel = kernel, .cycle_accurate = !kernel}};
    const std::uint64_t all = counted_exactly(toy, {});
    for (const Words& filter : std::vector<Words>{{"--cpu", "1"},
                                                  {"--comms", "worker-1"},
                                                  {"--pid", "700"},
                                                  {"--dsos", "beta"},
                                                  {"--symbols", "beta_main"},
                                                  {"--time", "13%-41%,77%-78%"},
                                                  {"--time", "25%/2", "--cpu", "0,2", "--dsos", "alpha"}}) {
      SCOPED_TRACE(filter[0] + " " + filter[1] + (kernel ? " with the kernel" : ""));
      const std::uint64_t expected = counted_as_samples(toy, filter);
      EXPECT_TRUE(expected > 0 && expected < all);
      EXPECT_EQ(counted_exactly(toy, filter), expected);
      EXPECT_EQ(counted_exactly(toy, joined(filter, {"--totals", "--threads", "3"})), expected);
      EXPECT_EQ(toy.hodo(joined({"trace", "--addresses"}, filter)).out.size(), 8 * expected);
    }
  }
}

TEST(GroundTruth, ARegionHasTheInstructionsThatRanInIt) {
  const ToyRun toy{{.seed = 53, .regions = true}};
  ASSERT_GT(toy.truth.instructions_in_region, 0U);
  EXPECT_EQ(counted_exactly(toy, {"--region", "odd"}), toy.truth.instructions_in_region);
  EXPECT_EQ(counted_as_samples(toy, {"--region", "odd"}), toy.truth.instructions_in_region);
  EXPECT_EQ(counted_exactly(toy, {"--region", "[none]"}), counted_exactly(toy, {}) - toy.truth.instructions_in_region);
  const auto calls = [&](const Words& filter) {
    return toy.hodo(joined({"export", "--to", "perfetto", "--itrace=e"}, filter)).out.size();
  };
  EXPECT_GT(calls({"--region", "odd"}), calls({}) / 4);
  EXPECT_LT(calls({"--region", "odd"}), calls({}) * 3 / 4);
}

TEST(GroundTruth, FiltersThatCannotApplySaySo) {
  const ToyRun toy{{.seed = 54, .slices = 2, .timed = false}};
  EXPECT_NE(warning_in(toy.hodo({"trace", "--format", "json", "--tid", "1"}).json(), "no-match"), "");
  const Result refused = run_hodo({"trace", "-i", toy.truth.path, "--time", "1,2"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_TRUE(contains(refused.err, "has no time"));
  EXPECT_EQ(run_hodo({"trace", "-i", toy.truth.path, "--dump", "--comms", "x"}).status, 2);
}

TEST(GroundTruth, TheTextIsInTimeOrderAndTheSameOnAnyNumberOfThreads) {
  const ToyRun toy{long_run};
  const auto text = [&](const char* threads) {
    return toy.hodo({"script", "--itrace=bi300ig", "--ns", "-F", "time,tid,ip,addr", "--threads", threads}).out;
  };
  const std::string alone = text("1");
  EXPECT_TRUE(text("2") == alone);
  EXPECT_TRUE(text("7") == alone);
  std::string last;
  for (const auto& line : words_of_lines(alone)) {
    if (line.size() < 2 || !line[1].ends_with(':')) continue;
    ASSERT_GE(line[1], last);
    last = line[1];
  }
  EXPECT_EQ(decoded_branches(toy), toy.truth.branches);
}

TEST(GroundTruth, OverlappingSnapshotsGiveEachBranchOnce) {
  for (const bool timed : {true, false}) {
    const ToyRun toy{{.seed = 41,
                      .slices = 90,
                      .slice_instructions = 300,
                      .switches = trace::SwitchSource::none,
                      .capture = Scenario::Capture::snapshots,
                      .timed = timed}};
    EXPECT_EQ(decoded_branches(toy), toy.truth.branches);
  }
}

TEST(GroundTruth, SnapshotsThatMissTraceSayWhatTheyCover) {
  const ToyRun toy{{.seed = 42, .slices = 15, .slice_instructions = 9000, .capture = Scenario::Capture::snapshots}};
  const BranchesByThread decoded = decoded_branches(toy);
  EXPECT_FALSE(decoded.empty() || decoded == toy.truth.branches);
  for (const auto& [tid, branches] : decoded) EXPECT_TRUE(is_subsequence(branches, toy.truth.branches.at(tid)));
  EXPECT_TRUE(contains(warning_in(toy.hodo({"report", "--format", "json"}).json(), "trace-windows"), "covering"));
}

TEST(GroundTruth, WithholdingOneProgramChangesNothingElse) {
  const ToyRun toy{{.seed = 43, .switches = trace::SwitchSource::none}};
  std::filesystem::remove(toy.truth.programs[0]);
  BranchesByThread others = toy.truth.branches;
  others.erase(700);
  EXPECT_EQ(decoded_branches(toy), others);

  const std::string warning = warning_in(toy.hodo({"check", "--format", "json"}).json(), "trace-missing-code");
  EXPECT_TRUE(contains(warning, toy.truth.programs[0]));
  EXPECT_TRUE(contains(warning, "trace offset 0x"));
  const auto errors = [&](const char* flag) { return words_of_lines(toy.hodo({"script", flag}).out).size(); };
  EXPECT_EQ(errors("--itrace=e"), 2U);
  EXPECT_TRUE(warning.starts_with(std::to_string(errors("--itrace=e+a")) + " gaps")) << warning;
}

TEST(GroundTruth, AnOverflowIsCountedAndNoCallChainReachesAcrossIt) {
  const ToyRun toy{{.seed = 44, .cpus = 1, .overflows = true, .truncation = true}};
  ASSERT_GT(toy.truth.overflows, 1U);
  EXPECT_EQ(decoded_branches(toy), toy.truth.branches);
  const auto ledger = toy.hodo({"check", "--format", "json"}).json();
  EXPECT_TRUE(warning_in(ledger, "trace-overflow").starts_with(std::to_string(toy.truth.overflows) + " gaps"));
  EXPECT_NE(warning_in(ledger, "aux-lost"), "");
  EXPECT_EQ(warning_in(ledger, "trace-errors"), "");

  const auto lines = words_of_lines(toy.hodo({"script", "--itrace=i0ige-l", "-F", "tid,ip"}).out);
  for (std::size_t i = 0; i + 3 < lines.size(); ++i) {
    if (lines[i].back() != "packet") continue;
    EXPECT_EQ(lines[i + 3], lines[i + 1]) << "the first sample after it has one frame, and then comes the next sample";
  }
}

TEST(GroundTruth, TraceThatAFullBufferLostIsAGapAndNoError) {
  const ToyRun toy{{.seed = 51, .cpus = 1, .truncation = true, .lost_bytes = 30}};
  const BranchesByThread decoded = decoded_branches(toy);
  EXPECT_FALSE(decoded == toy.truth.branches);
  for (const auto& [tid, branches] : decoded) EXPECT_TRUE(is_subsequence(branches, toy.truth.branches.at(tid)));
  const auto errors = words_of_lines(toy.hodo({"script", "--itrace=e"}).out);
  ASSERT_EQ(errors.size(), 1U);
  EXPECT_EQ(errors[0].back(), "data");
}

TEST(GroundTruth, LastBranchesAreTheThreadsOwnAndCanBeFlaggedMispredicted) {
  const ToyRun toy{{.seed = 45}};
  const auto lines = words_of_lines(toy.hodo({"script", "--itrace=i200il3", "--mispred-all", "-F", "tid,brstack"}).out);
  ASSERT_GT(lines.size(), 50U);
  for (const auto& line : lines) {
    std::vector<TrueBranch> oldest_first;
    for (std::size_t i = line.size(); i-- > 1;) {
      const auto parts = split(line[i], "/");
      EXPECT_EQ(parts.at(2), "M");
      const TrueBranch branch{parse_hex(parts[0]).value(), parse_hex(parts[1]).value()};
      if (branch.from != 0 && branch.to != 0) oldest_first.push_back(branch);
    }
    EXPECT_LE(line.size(), 4U);
    const auto& all = toy.truth.branches.at(std::stoi(line[0]));
    EXPECT_NE(std::search(all.begin(), all.end(), oldest_first.begin(), oldest_first.end()), all.end());
  }
}

TEST(GroundTruth, RecordedSamplesCanBeGivenCallChains) {
  const ToyRun toy{{.seed = 46, .recorded_samples = true}};
  const auto lines = words_of_lines(toy.hodo({"export", "--to", "folded", "--itrace=G"}).out);
  ASSERT_FALSE(lines.empty());
  for (const auto& line : lines) EXPECT_TRUE(contains(line[0], "_main")) << "every stack starts in the main function";
}

TEST(GroundTruth, PowerEventsShowTheirPayloads) {
  const std::string text = ToyRun{{.seed = 47, .rare_events = true}}.hodo({"script", "--itrace=pw"}).out;
  for (const char* part : {" cstate: 2 sub-cstate: 1", "exstop:  IP: 0", "cbr: 28 freq: 2800 MHz ( 93%)",
                           "deepest cstate: 5 last cstate: 1 wake reason: 0x1", "IP: 1 payload: 0x6f6c6c6568 hello"}) {
    EXPECT_TRUE(contains(text, part));
  }
}

TEST(GroundTruth, InstructionsAreDisassembled) {
  const ToyRun toy{{.seed = 48, .slices = 2}};
  EXPECT_TRUE(contains(toy.hodo({"script", "--insn-trace"}).out, "insn: 0f 05\t\tsyscall"));
  EXPECT_EQ(toy.hodo({"script", "--insn-trace=raw"}).out.find("syscall"), std::string::npos);
  EXPECT_EQ(toy.hodo({"script", "--insn-trace=disasm"}).out.find("insn:"), std::string::npos);
}

TEST(GroundTruth, TheSlowCallsOfATracedFunctionAreExplainedInFull) {
  const ToyRun toy{{.seed = 61, .slices = 1, .cycle_accurate = true}};
  const auto profile = toy.hodo({"trace", "--format", "json", "--sort", "calls"}).json();
  std::size_t explained = 0;
  for (const auto& function : profile["functions"].items()) {
    if (function["calls"].to_uint() < 5U || function["max_ns"].to_uint() == function["p50_ns"].to_uint()) continue;
    const auto limit = std::to_string(function["p50_ns"].to_uint().value() + 1) + "ns";
    const auto slow =
        toy.hodo({"slow", function["name"].text(), "--slower-than", limit, "--rows", "0", "--format", "json"}).json();
    if (slow["calls"].items().empty()) continue;
    EXPECT_NEAR(slow["calls"].items()[0]["duration_ns"].to_double().value(), function["max_ns"].to_double().value(), 2);
    const double excess = slow["excess_ns"].to_double().value();
    double by_causes = 0;
    for (const auto& cause : slow["causes"].items()) by_causes += cause["excess_ns"].to_double().value();
    EXPECT_NEAR(by_causes, excess, excess / 100 + 10) << function["name"].text();
    ++explained;
  }
  EXPECT_GT(explained, 0U);
}

TEST(GroundTruth, EveryViewOfATraceHasAllItsInstructions) {
  const ToyRun toy{{.seed = 49}};
  std::uint64_t total = 0;
  for (const auto& [tid, count] : toy.truth.instructions) total += count;
  const auto event = toy.hodo({"report", "--itrace=i0ig", "--format", "json"}).json()["events"];
  EXPECT_EQ(event.items().back()["period"].to_uint(), total);
  std::uint64_t folded = 0;
  for (const auto& line : words_of_lines(toy.hodo({"export", "--to", "folded", "--itrace=i0ig"}).out)) {
    folded += parse_unsigned(line.back()).value();
  }
  EXPECT_EQ(folded, total);
  for (const char* format : {"flamegraph", "html"}) {
    EXPECT_TRUE(contains(toy.hodo({"export", "--to", format, "--itrace=i1usg"}).out, "beta_main"));
  }
}

TEST(GroundTruth, AKernelIsDecodedFromItsKcoreWithThePatchesThatWereRecorded) {
  const ToyRun toy{{.seed = 50, .kernel = true, .kernel_patch = true}};
  const auto result =
      run_hodo({"trace", "-i", toy.truth.path, "--kcore", toy.truth.vmlinux, "--format", "json"}).json();
  EXPECT_EQ(result["errors"].to_uint(), 0U);
  EXPECT_EQ(warning_in(result, "unused-records"), "");
  EXPECT_EQ(decoded_branches(toy), toy.truth.branches);
}

TEST(GroundTruth, KernelCodeThatIsInNoImageIsDecodedFromTheRecordThatMadeIt) {
  const ToyRun toy{{.seed = 55, .kernel = true, .kernel_is_new_code = true}};
  const auto result = run_hodo({"trace", "-i", toy.truth.path, "--format", "json"}).json();
  EXPECT_EQ(result["errors"].to_uint(), 0U);
  EXPECT_EQ(result["instructions"].to_uint(), counted_exactly(toy, {}));
}

TEST(GroundTruth, AFileWithoutItsPromisedSwitchesIsRefused) {
  const ToyRun toy{{.switches = trace::SwitchSource::tracepoint}};
  std::string bytes = read_file(toy.truth.path);
  for (std::size_t at = 0; (at = bytes.find("sched_switch", at)) != std::string::npos;) bytes[at] = 'S';
  const std::string path = toy.folder.write("lacking.data", bytes);
  const Result refused = run_hodo({"script", "-i", path});
  EXPECT_EQ(refused.status, 1);
  EXPECT_TRUE(contains(refused.err, "sched:sched_switch"));
  EXPECT_EQ(run_hodo({"script", "-i", path, "--no-itrace"}).status, 0);
  EXPECT_NE(warning_in(run_hodo({"check", "-i", path, "--format", "json"}).json(), "trace-unsupported"), "");
}

TEST(GroundTruth, AClosedPipeEndsThePassQuietly) {
  const ToyRun toy{{.slices = 100}};
  const Result result = shell("hodo script --itrace=i0 --threads 3 | head -n 1", toy.folder.path());
  EXPECT_EQ(words_of_lines(result.out).size(), 1U);
  EXPECT_EQ(result.err, "");
}

}  // namespace
}  // namespace hodo::test
