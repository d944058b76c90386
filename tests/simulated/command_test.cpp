// The command, beside perf, on Linux's own x86 drivers.

#include <map>
#include <ranges>

#include "simulated/rig.hpp"

namespace hodo::test {
namespace {

class Commands : public OnTheRig {
 protected:
  void record(const std::string& flags, std::string_view work = "400") const {
    const auto result = sh(fmt::format("hodo record {} -- simulated_workload {}", flags, work));
    ASSERT_EQ(result.status, 0) << flags << "\n" << result.err;
    EXPECT_FALSE(contains(result.err, "had to share")) << flags;
  }

  /// The period of each row, by its values of the `keys` joined with '|'.
  [[nodiscard]] std::map<std::string, std::uint64_t> report(std::string_view keys, std::string_view flags = "") const {
    const auto result = sh(fmt::format("hodo report --format json --sort {} {}", keys, flags));
    EXPECT_EQ(result.status, 0) << result.err;
    std::map<std::string, std::uint64_t> periods;
    const auto json = result.json();
    for (const auto& event : json["events"].items()) {
      for (const auto& row : event["rows"].items()) {
        std::vector<std::string> values;
        for (const auto key : split(keys, ","))
          values.push_back(row[key].to_uint() ? std::to_string(*row[key].to_uint()) : row[key].text());
        periods[fmt::format("{}", fmt::join(values, "|"))] += row["period"].to_uint().value_or(0);
      }
    }
    return periods;
  }

  [[nodiscard]] std::optional<double> metric(const Result& result, std::string_view name) const {
    const auto json = result.json();
    for (const auto& one : json["metrics"].items()) {
      if (one["name"].text() == name) return one["value"].to_double();
    }
    return std::nullopt;
  }

  /// Returns whether perf could count or record with these flags.
  [[nodiscard]] bool expect_as_perf(std::string_view command, std::string_view flags,
                                    std::string_view settings = "") const {
    const bool counts = command == "stat";
    const auto line = fmt::format("{} {} {} -- simulated_workload {}", command, counts ? "-x," : "-o out.data", flags,
                                  counts ? 160 : 40);
    take_counted_events();
    const auto theirs = sh(fmt::format(
        "$perf {}", counts ? line : "record -B -N --synth=no --no-bpf-event" + line.substr(command.size())));
    auto their_events = take_counted_events();
    const bool counted_nothing =
        counts && std::ranges::all_of(split(theirs.err, "\n"), [](auto row) { return row.starts_with("<not"); });
    if (theirs.status != 0 || counted_nothing) return false;
    const auto ours = sh(fmt::format("{} hodo {}", settings, line));
    auto our_events = take_counted_events();
    EXPECT_EQ(ours.status, 0) << line << "\n" << ours.err;
    // perf tries the kernel's features with cycles:u.
    const std::string trial = is_amd() ? "core 0x10076 0x0" : "core 0x1003c 0x0";
    if (!counts && !our_events.contains(trial)) their_events.erase(trial);
    // The watchdog's counter is in both, unless it happened to rest.
    for (const auto& event : their_events)
      EXPECT_TRUE(our_events.erase(event) != 0 || is_watchdogs(event)) << line << ": only perf had " << event;
    for (const auto& event : our_events) EXPECT_TRUE(is_watchdogs(event)) << line << ": only we had " << event;
    return true;
  }

 private:
  static bool is_watchdogs(std::string_view event) {
    return kernel::kernel_setting("nmi_watchdog") == 1 &&
           (event.ends_with(" 0x3003c 0x0") || event.ends_with(" 0x30076 0x0"));
  }
};

// tests/simulated/in_guest chooses the suites that a processor and user have the parts for.
using BesidePerf = Commands;
using BesidePerfAtLength = Commands;
using VendorNames = Commands;
using Hybrid = Commands;
using WholeCpus = Commands;
using Sockets = Commands;
using BranchRecords = Commands;
using Memory = Commands;

TEST_F(BesidePerf, CountWithTheEncodingsThatPerfUses) {
  std::vector<std::string> lines{
      "-e "
      "cycles,instructions:u,branches,branch-misses,cache-misses,cache-references,L1-dcache-loads,dTLB-load-"
      "misses",
      "-e '{instructions,branches}:u,branch-misses:Du'"};
  if (is_root()) lines.emplace_back("-a -e instructions:k,branches:H");
  const std::string_view core = is_hybrid() ? "cpu_core" : "cpu";
  lines.push_back(fmt::format("-e {0}/r1c2/,{0}/event=0xc0,umask=1,cmask=2,inv/,{0}/event=0xc4,edge,cmask=1/u", core));
  if (!is_amd())
    lines.back() += fmt::format(",ref-cycles,LLC-load-misses,{}/event={},umask=1,offcore_rsp=0x10001/", core,
                                has_topdown_register() ? "0x2a" : "0xb7");
  if (has_topdown_register())
    lines.emplace_back(is_hybrid() ? "-e '{cpu_core/slots/,cpu_core/topdown-retiring/},cpu_atom/topdown-retiring/'"
                                   : "-e '{slots,topdown-retiring,topdown-be-bound}'");
  if (is_root() && is_one_of("skylake-x"))
    lines.emplace_back("-a -e uncore_imc/cas_count_read/,uncore_imc_1/event=4,umask=0xc/");
  if (is_root() && is_amd()) lines.emplace_back("-a -e amd_l3/event=4,umask=0xff/,amd_df/event=0x1f,umask=0x38/");
  for (const auto& line : lines) EXPECT_TRUE(expect_as_perf("stat", line)) << "perf refused " << line;
}

TEST_F(VendorNames, TakeVendorsNamesFromPerfsTables) {
  const std::string names =
      is_amd() ? "ex_ret_brn_tkn,ls_dispatch.ld_dispatch,ex_ret_near_ret"
               : "br_inst_retired.all_branches,dtlb_load_misses.walk_completed,itlb_misses.walk_completed";
  EXPECT_TRUE(expect_as_perf("stat", "-e " + names, "HODO_EVENT_PATH=$linux_source"));
}

TEST_F(BesidePerf, RecordWhateverPerfDoes) {
  std::size_t recorded = 0;
  for (const auto* line : {"", "-b", "-j any_call,u", "-e cycles:P -c 100", "-e '{cycles,instructions}:S' -c 4000000",
                           "-e branches:pp -c 100003 -d -W", "-e cycles --call-graph lbr"}) {
    recorded += expect_as_perf("record", line) ? 1 : 0;
  }
  EXPECT_GE(recorded, 3U);
}

// What people type. Those that perf cannot run on a processor, or as a user, are passed over there.
TEST_F(BesidePerfAtLength, OpenWhateverPerfDoes) {
  const std::string core = is_hybrid() ? "cpu_core" : "cpu";
  const std::string counting[] = {
      "-e bus-cycles,stalled-cycles-frontend,stalled-cycles-backend,ref-cycles",
      "-e L1-icache-load-misses,L1-dcache-load-misses,LLC-loads,LLC-stores,iTLB-load-misses,branch-loads",
      "-e cycles:uP,instructions:uP",
      "-e '{cycles,branches}:W'",
      "-e instructions:G,branches:I",
      fmt::format("-e {0}/r00c4/u,{0}/event=0xc4,umask=0x20,name=x/,{0}/cache-misses/", core),
      "-a -A -e instructions",
      "-a --per-core -e branches",
      "-C 1 -e branch-misses",
      "-a -e power/energy-pkg/",
      "-e msr/tsc/,instructions",
      "-e topdown-fe-bound,topdown-bad-spec"};
  const std::string sampling[] = {"-e instructions:ppp -c 100003",
                                  "-e cycles:u,branches:k -F 500",
                                  "-e branch-misses/period=1009/",
                                  "-e '{cycles,branches,instructions}' -g",
                                  "-j ind_call,k",
                                  "-j any,save_type -e cycles:u",
                                  "-j cond -e branches:up",
                                  "-a -e cycles:pp -g",
                                  "-W -d -e cycles:pp",
                                  "--intr-regs=ax,bx -e cycles:p",
                                  fmt::format("-e {}/event=0xd1,umask=0x1,period=2003/pp", core),
                                  "-e ibs_op/cnt_ctl=1/ -c 200000 -a",
                                  "-e ibs_fetch// -c 200000 -a",
                                  "--call-graph dwarf -e instructions",
                                  "-e intel_pt/cyc=1,noretcomp=1/u",
                                  "-e '{intel_pt//u,branches:u}'"};
  std::size_t opened = 0;
  for (const auto& line : counting) opened += expect_as_perf("stat", line) ? 1 : 0;
  for (const auto& line : sampling) opened += expect_as_perf("record", line) ? 1 : 0;
  EXPECT_GE(opened, is_root() ? 14U : 8U);
}

TEST_F(Commands, TheSummaryHasTopdownWhereItIsFree) {
  const auto result = sh("hodo stat --format json -o /dev/stdout -- simulated_workload 400");
  const auto retiring = metric(result, is_hybrid() ? "Retiring (cpu_core)" : "Retiring");
  ASSERT_EQ(retiring.has_value(), has_topdown_register()) << result.out;
  EXPECT_NEAR(retiring.value_or(29.8), 29.8, 0.1);
  EXPECT_FALSE(contains(result.out, "\"not-scheduled\""));
}

TEST_F(Commands, CompanionsAndJitterFollowAThreadToEveryCore) {
  record("--companion instructions", "8");  // With the default event, which is as precise as its group allows.
  EXPECT_TRUE(holds_soon([&] {
    record("-e cycles -c 4000000 --jitter 0xffff --companion instructions");
    auto cycles = report("cpu", "--samples-only -e cycles");
    auto instructions = report("cpu", "--samples-only -e instructions");
    // Choosing an event also chooses its companions.
    const auto ratio = [&](const char* cpu) {
      return static_cast<double>(instructions[cpu]) / static_cast<double>(cycles[cpu] - instructions[cpu]);
    };
    return fault_unless_near("CPU 0", ratio("0"), 1.5) + fault_unless_near("CPU 1", ratio("1"), 1.5);
  }));
}

TEST_F(Hybrid, AFlameGraphHasTheSamplesOfEveryCore) {
  record("-e cycles:u -c 4000000");
  const auto folded = sh("hodo export --to folded | awk '{sum += $NF} END {printf \"%d\", sum / 1000}'");
  auto by_cpu = report("cpu");
  EXPECT_TRUE(by_cpu["0"] > 0 && by_cpu["1"] > 0);
  std::uint64_t all = 0;
  for (const auto& [cpu, period] : by_cpu) all += period;
  EXPECT_EQ(folded.out, std::to_string(all / 1000));
}

TEST_F(Hybrid, AGroupIsOpenedWithTheMembersThatEachCoreHas) {
  take_counted_events();
  record("-e '{instructions,cpu_core/event=0xd1,umask=8/}:u' -c 4000000", "40");
  const auto events = take_counted_events();
  EXPECT_TRUE(events.contains("core 0x108d1 0x0") && events.contains("atom 0x100c0 0x0"));
  EXPECT_FALSE(events.contains("atom 0x108d1 0x0"));
}

TEST_F(Hybrid, AnAliasThatTheKernelPadsIsCountedOnBothKindsOfCore) {
  const auto json = sh("hodo stat -e topdown-retiring --format json -o /dev/stdout -- simulated_workload 80").json();
  EXPECT_GT(json["counts"][0]["value"].to_uint().value_or(0), 0U);
  EXPECT_EQ(json["counts"][0]["parts"].items().size(), 2U);
}

TEST_F(WholeCpus, RecordingOneCpuNamesAProcessThatStartedOnAnother) {
  ASSERT_EQ(sh("hodo record -e cycles:u -c 4000000 -C 1 -- taskset -c 0 simulated_workload 400").status, 0);
  auto rows = report("cpu,comm,symbol");
  EXPECT_GT(rows["1|simulated_workl|use_line"], 0U);
  EXPECT_FALSE(rows.contains("0|simulated_workl|use_line"));
}

TEST_F(BranchRecords, BranchRecordsHaveTheirEndsAndPredictions) {
  record("-b");
  auto rows = report("symbol_from,symbol_to,mispredict");
  EXPECT_GT(rows["traced_loop|traced_loop|Y"], 0U);
  EXPECT_EQ(rows["traced_loop|traced_loop|N"], 3 * rows["traced_loop|traced_loop|Y"]);
}

TEST_F(Memory, MemorySamplesAgreeWithPerf) {
  if (is_guest() || (is_amd() && !is_root())) {
    EXPECT_TRUE(contains(sh("hodo record --mem true").err, "cannot sample memory accesses"));
    return;
  }
  record(is_amd() ? "--mem -c 2000000" : "--mem=load -c 1009", "160 4");
  const std::string event = is_amd() ? "" : "-e " + sh("$perf evlist -i perf.data | grep -m1 ldlat | tr -d '\\n'").out;
  auto rows = report("mem,tlb,symbol_daddr", "--mem-mode --symbols use_line " + event);
  const std::string_view hit = is_amd() ? "L1 hit" : "L1 or L2 hit";
  for (const auto& [level, latency] : {std::pair{"L2 hit", 80U}, {"L3 hit", 160U}}) {
    const auto row = std::ranges::find_if(rows, [&, level = level](auto& one) { return one.first.starts_with(level); });
    if (is_amd() && latency == 160 && row == rows.end()) continue;  // There the kernel cannot tell which cache it was.
    ASSERT_NE(row, rows.end()) << level << fmt::format(" in {}", fmt::join(std::views::keys(rows), "; "));
    EXPECT_EQ(row->first, fmt::format("{}|{}|large_table", level, hit));
    EXPECT_EQ(row->second % latency, 0U);
  }
  std::map<std::string, std::uint64_t> theirs;
  const auto text = sh("$perf report --mem-mode --no-group --stdio -q -t '|' -F period,mem,tlb -s mem,tlb").out;
  for (const auto line : split(text, "\n")) {
    const auto cells = split(line, "|");
    theirs[fmt::format("{}|{}", cells.at(1), cells.at(2))] += parse_unsigned(cells[0]).value();
  }
  EXPECT_EQ(report("mem,tlb", "--mem-mode"), theirs);
}

TEST_F(Sockets, MemoryAndEnergyCoverEachSocketOnce) {
  const double sockets = kernel::locate_cpu(1).socket + 1;
  EXPECT_TRUE(holds_soon([&] {
    const bool has_channels = is_one_of("skylake-x zen4 zen5");
    const auto result = sh(fmt::format("hodo stat -a -M energy {} --duration 500ms --format json -o /dev/stdout",
                                       has_channels ? "-M memory" : ""));
    const double lines = 2 * sockets * rate_of(is_amd() ? 0x10a : 0x304);
    return fault_unless_near("power", metric(result, "Package power"), 100 * sockets, 0.1) +
           (has_channels ? fault_unless_near("reads", metric(result, "Memory read bandwidth"), 64 * lines / 1000, 0.1)
                         : "");
  }));
}

TEST_F(Sockets, ARegionOnTwoThreadsCountsEachSocketOnce) {
  const double sockets = kernel::locate_cpu(1).socket + 1;
  const bool has_channels = is_one_of("skylake-x zen4 zen5");
  EXPECT_TRUE(holds_soon([&] {
    const auto result = sh(fmt::format(
        "hodo stat --regions -M energy {} -o r.json -- simulated_regions && hodo merge r.json --format json",
        has_channels ? "-M memory -M flops" : ""));
    std::map<std::string, std::optional<double>> values;
    const JsonValue merged = result.json();
    for (const JsonValue& one : merged["regions"][0]["metrics"].items())
      values[one["name"].text()] = one["value"].to_double();
    std::string fault = fault_unless_near("power", values["Package power"], 100 * sockets, 0.1);
    if (!has_channels) return fault;
    const double lines = 2 * sockets * rate_of(is_amd() ? 0x10a : 0x304);
    // Both threads retire operations, at the rate of their code.
    const double flops = 2 * rate_of(processor() == "zen4" ? 0x1f03 : 0x0f03) / 1000;
    return fault + fault_unless_near("reads", values["Memory read bandwidth"], 64 * lines / 1000, 0.1) +
           (is_amd() ? fault_unless_near("intensity", values["Arithmetic intensity"],
                                         flops / values["Memory bandwidth"].value_or(1), 0.1)
                     : "");
  }));
}

class Traces : public Commands {
 protected:
  /// Each piece of the trace has six taken branches.
  [[nodiscard]] std::uint64_t decoded_pieces() const {
    const auto result = sh("hodo trace -i perf.data --format json");
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_EQ(result.json()["errors"].to_uint(), 0U) << result.err;
    return result.json()["taken_branches"].to_uint().value_or(0) / 6;
  }
};

TEST_F(Traces, AFullTraceHasEveryPiece) {
  record("-e intel_pt//u -m,256K", "600");
  EXPECT_EQ(decoded_pieces(), 1200U);
  EXPECT_EQ(sh("$perf script --itrace=b -F ip,flags | grep -c jcc").out, "7200\n");
  EXPECT_TRUE(contains(sh("$perf evlist -v").out, "aux_watermark: 65536"));
}

TEST_F(Traces, ATraceMayLeadAGroupOnEveryKindOfCore) {
  record("-e '{intel_pt//u,branches:u}'", "40");
  EXPECT_EQ(decoded_pieces(), 80U);
}

TEST_F(Traces, ASnapshotHasTheNewestPiecesOfEachCpu) {
  record("-e intel_pt//u -S16K", "200");
  EXPECT_EQ(decoded_pieces(), 2 * 64U);
}

TEST_F(Traces, AThreadIsAttachedToAsMagicTraceAsks) {
  const auto attached = sh(R"(mkfifo go; sh -c 'exec simulated_workload 40 >go' &
      hodo record -o perf.data --timestamp --event=intel_pt/cyc=1,cyc_thresh=1,mtc_period=0/u --per-thread \
        -t $! --snapshot=e -- cat go)");
  EXPECT_EQ(attached.status, 0) << attached.err;
  EXPECT_EQ(decoded_pieces(), 80U);
}

TEST_F(Traces, AFilterKeepsOnlyItsFunction) {
  record(R"sh(-e intel_pt//u --filter "filter traced_loop @ $(command -v simulated_workload)")sh", "40");
  EXPECT_EQ(decoded_pieces(), 80U);
  const auto elsewhere = sh(
      R"sh(hodo record -e intel_pt//u --filter "filter main @ $(command -v simulated_workload)" simulated_workload 40)sh");
  EXPECT_TRUE(contains(elsewhere.err, "recorded 0 B of trace"));
}

}  // namespace
}  // namespace hodo::test
