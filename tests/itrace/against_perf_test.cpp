// hodo script beside perf script, on simulated recordings and on real ones.

#include "base/text/text.hpp"
#include "toy/toy_run.hpp"

namespace hodo::test {
namespace {

using trace::SwitchSource;
using Capture = Scenario::Capture;

struct Comparison {
  std::string name;
  Scenario scenario;
  std::string flags = "--itrace=be --ns -F +flags";
};

void PrintTo(const Comparison& comparison, std::ostream* out) { *out << comparison.flags; }

const std::vector<Comparison>& comparisons() {
  static const std::vector<Comparison> all{
      {"CpuWideSwitches", {}},
      {"ManyCpus", {.seed = 32, .cpus = 5, .threads = 14, .slices = 40}},
      {"PerTaskSwitches", {.seed = 2, .switches = SwitchSource::per_task}},
      {"TracepointSwitches", {.seed = 3, .switches = SwitchSource::tracepoint}, "--itrace=be --ns"},
      {"BufferPerThread", {.seed = 4, .switches = SwitchSource::none}},
      {"NoTime", {.seed = 5, .switches = SwitchSource::none, .timed = false}},
      {"TimeIgnored", {.seed = 5, .switches = SwitchSource::none}, "--itrace=beZ"},
      {"KernelWithSyncSwitch", {.seed = 6, .kernel = true}},
      {"KernelWithTracepointSwitches",
       {.seed = 7, .switches = SwitchSource::tracepoint, .kernel = true},
       "--itrace=be --ns"},
      {"KernelWithPerTaskSwitches", {.seed = 8, .switches = SwitchSource::per_task, .kernel = true}},
      {"Snapshots", {.seed = 9, .slices = 60, .capture = Capture::snapshots}},
      {"TraceInsideSamples", {.seed = 10, .capture = Capture::inside_samples}, "--itrace=be --ns"},
      {"CycleAccurate", {.seed = 11, .cycle_accurate = true}},
      {"PipeMode", {.seed = 12, .pipe = true}},
      {"NoIndex", {.seed = 13, .indexed = false}},
      // An estimated time can be a few nanoseconds from perf's here.
      {"OverflowsAndLostData", {.seed = 14, .cpus = 1, .overflows = true, .truncation = true}, "--itrace=be -F +flags"},
      {"HiddenErrors", {.seed = 14, .overflows = true, .truncation = true}, "--itrace=ce-o-l"},
      {"CodeReplacedWhileRunning", {.seed = 15, .remap = true}},
      {"AddressFilter", {.seed = 16, .filter = true}},
      {"RecordedSamplesBetween", {.seed = 17, .recorded_samples = true}, "--itrace=ce --ns"},
      {"TransactionsAndPtwrite", {.seed = 18, .rare_events = true}, "--itrace=bxwe --ns"},
      {"FrequencyAndPsb", {.seed = 19}, "--itrace=p --ns"},
      {"Default", {.seed = 20}, ""},
      {"Returns", {.seed = 21}, "--itrace=r -F comm,pid,tid,cpu,ip,sym,addr,flags"},
      {"Skip", {.seed = 22}, "--itrace=i50ibs300"},
      {"InstructionPeriod", {.seed = 23, .kernel = true}, "--itrace=i37i --ns"},
      {"TimePeriod", {.seed = 24}, "--itrace=i1us --ns"},
      {"TickPeriod", {.seed = 25}, "--itrace=i3000t --ns"},
      // perf forgets the calls of a thread that moves to another CPU.
      {"CallChains", {.seed = 26, .cpus = 1, .kernel = true}, "--itrace=i97ig4"},
      {"CallTrace", {.seed = 27, .kernel = true}, "--call-trace"},
      {"CallAndReturnTrace", {.seed = 28}, "--call-ret-trace"},
      {"EveryInstruction", {.seed = 29, .slices = 6}, "--itrace=i0 --ns -F tid,time,ip,insn,insnlen,flags"},
      {"PacketAddressesOnly", {.seed = 30}, "--itrace=qi --ns"},
      {"PsbAddressesOnly", {.seed = 31}, "--itrace=qqi --ns"},
  };
  return all;
}

std::vector<std::string> script_words(const std::string& flags) {
  std::vector<std::string> words{"script"};
  for (const auto word : split(flags, " ")) words.emplace_back(word);
  return words;
}

class AgainstPerf : public ::testing::TestWithParam<Comparison> {};

TEST_P(AgainstPerf, PrintsTheSame) {
  // perf 6.1 prints other addresses in chains, and does not order the queues of a pipe.
  if (reference_perfs().size() < 2) GTEST_SKIP() << "tools/peer-perf has not fetched the newer perf";
  const ToyRun toy{GetParam().scenario};
  const auto words = script_words(GetParam().flags);
  EXPECT_TRUE(same_words(toy.read(reference_perfs().back(), words).out, toy.hodo(words).out));
}

INSTANTIATE_TEST_SUITE_P(Itrace, AgainstPerf, ::testing::ValuesIn(comparisons()),
                         [](const auto& each) { return each.param.name; });

TEST(AgainstPerfOnHardware, GivesItsPowerEventsTimesAndErrors) {
  HODO_NEED_CORPUS();
  HODO_NEED_PROGRAM("perf");
  for (const char* name : {"perf-data/intel-pt-4.14.data", "perf-data/intel-pt-pipe-4.14.data"}) {
    auto words = script_words("--itrace=pe --ns -F comm,tid,time,event,synth,ip -i");
    words.push_back(corpus_path(name));
    const std::string ours = run_hodo(words).out;
    EXPECT_TRUE(contains(ours, "cbr: 29 freq: 2900 MHz (242%)"));
    EXPECT_TRUE(contains(ours, "ip 0xffffffffb960d302 code 5: Failed to get instruction"));
    words.insert(words.begin(), reference_perfs().back());
    // perf 6.1 cannot read the one in pipe mode.
    const Result theirs = run(words);
    if (theirs.out.find("cbr") != std::string::npos) {
      EXPECT_TRUE(same_words(theirs.out, ours)) << name;
    }
  }
}

}  // namespace
}  // namespace hodo::test
