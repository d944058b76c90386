#include <fmt/core.h>

#include "cli/in_folder.hpp"

namespace hodo::test {
namespace {

using Compat = InFolder;

constexpr auto find_watched =
    R"(watched=$((16#$(nm $(command -v likwid_groups) | awk '$3 == "watched" {print $1}'))); )";

TEST_F(Compat, PapisEventSetsCountUserModeAsPapiDoes) {
  HODO_NEED(no_sanitizer);
  EXPECT_EQ(sh("papi_event_sets").out,
            "add 0 0 -7 2\nearly -9 -11\nread 0 300\naccum 0 600\nread 0 100\nrunning 2 -10\nstop 0 200\nagain 0 "
            "100\nPAPI_REF_CYC 8000006b 80000032\nend 0 -1 0 0\n");
}

TEST_F(Compat, PapisOverflowsProfilesAndInheritanceCountEachFault) {
  HODO_NEED(no_sanitizer);
  EXPECT_EQ(sh("papi_sampling").out, "overflow 5 5 5\nprofile 10\nother thread 2\nchild 0 3\n");
}

TEST_F(Compat, PapisScriptReadsOurRegionsAndAnUnknownNameLosesNoOther) {
  sh("export PAPI_EVENTS=NO_SUCH_EVENT,perf::TASK-CLOCK,perf::PAGE-FAULTS; papi_marked && papi_marked");
  const JsonValue summary = sh("papi_hl_output_writer --source papi_hl_output --type summary").json();
  EXPECT_EQ(summary["compute"]["Region count"].to_uint(), 30U) << "the earlier run's folder is put aside";
  EXPECT_EQ(sh("ls -d papi_hl_output* | wc -l; jq -r '.warnings[].code' papi_hl_output/* | grep -c event-unknown").out,
            "2\n1\n");
}

/// Prints the size and layout of each type, and each number, as one header or another declares them.
TEST_F(Compat, OurHeadersHaveTheBinaryInterfacesOfPapiAndLikwid) {
  const auto describe = [&](std::string_view folder) {
    return sh(fmt::format(R"(ours={}
      {{ printf '#include <papi.h>\n#include <likwid.h>\n#include <stddef.h>\n#include <stdio.h>\nint main() {{\n'
        sed -nE 's/^#define (PAPIF?_[A-Za-z0-9_]+) .*/printf("\1 %d\\n", (int)(\1));/p' $ours/papi*.h
        for last in PAPI_event_info_t.note PAPI_component_info_t.reserved PAPI_hw_info_t.clock_mhz PAPI_exe_info_t.address_info.bss_end \
          PAPI_option_t.addr.end_off PAPI_dmem_info_t.pte PAPI_sprofil_t.pr_scale CpuInfo.perf_num_fixed_ctr CpuTopology.topologyTree \
          HWThread.inCpuSet CacheLevel.inclusive NumaNode.distances AffinityDomain.processorList AffinityDomains.domains TimerData.stop; do
          echo "printf(\"$last %zu %zu\\n\", sizeof(${{last%%.*}}), offsetof(${{last%%.*}}, ${{last#*.}}));"
        done; echo '}}'; }} | cc -I{} -xc - -o describe && ./describe)",
                          source_path("include/hodo-compat"), folder))
        .out;
  };
  const std::string theirs = describe("/usr/include");
  EXPECT_TRUE(contains(theirs, "PAPI_REF_CYC -2147483541\n"));
  EXPECT_EQ(describe("$ours"), theirs);
}

TEST_F(Compat, DebiansPapiToolsRunOnOurLibrary) {
  HODO_NEED(no_sanitizer);
  const std::string on_ours = "LD_LIBRARY_PATH=$(dirname $(command -v hodo))/../lib/hodo ";
  EXPECT_EQ(sh(on_ours + "papi_avail | grep -c '^PAPI_'").out, "108\n");
  EXPECT_LT(number(on_ours + "papi_error_codes | head -n 100 | wc -l"), 50);
  const auto last = sh(on_ours + "papi_command_line perf::TASK-CLOCK cuda:::any");
  EXPECT_TRUE(contains(last.out, "Successfully added: perf::TASK-CLOCK") &&
              contains(last.out, "GPUs and the rest are absent"))
      << last.out;
}

constexpr auto write_fault_group = R"(printf 'EVENTSET\nA page-faults\nMETRICS\nTwice [x] 2*A\n' >Mine.txt; )";

TEST_F(Compat, LikwidDescribesTheMachineAsTheKernelDoes) {
  const std::string expected =
      sh(R"(echo $(getconf _NPROCESSORS_ONLN) $(lscpu -p=socket | grep -v '#' | sort -u | wc -l) \
    $(lscpu -BC=name,one-size | awk '$1 == "L1d" {print $2}') N $(env -u OMP_NUM_THREADS nproc))")
          .out;
  EXPECT_EQ(sh("likwid_calls machine").out, expected + "1 1 1 1 0\n");
  EXPECT_EQ(
      sh(R"(hodo topology --format json | jq -r '"\([.sockets[].cores[][]] | length) \(.sockets | length) \(.caches[0].bytes) "')")
          .out,
      expected.substr(0, expected.find('N')) + "\n");
}

TEST_F(Compat, LikwidCountsAGroupOnACpu) {
  HODO_NEED(whole_cpus);
  HODO_NEED(cpu_zero);
  EXPECT_EQ(sh(std::string{write_fault_group} + "likwid_calls count ./Mine.txt").out,
            "Mine page-faults Twice [x] 1 1 2 nan\n");
}

TEST_F(Compat, AProgramThatSetsLikwidEventsReadsItsOwnRegions) {
  HODO_NEED(no_sanitizer);
  EXPECT_EQ(sh(std::string{write_fault_group} +
               "LIKWID_FILEPATH=marked LIKWID_EVENTS='task-clock,cs|./Mine.txt' likwid_calls mark")
                .out,
            "Mine 1 100\n2 work 1 200 400\n");
}

TEST_F(Compat, FormulasUseCallsAndItemsAndTimelinesHaveRegions) {
  const JsonValue result = sh(R"(printf 'EVENTSET\nA task-clock\nMETRICS\nBatch items/calls\n' >Batch.txt
    hodo stat --regions -M ./Batch.txt -I 50ms -o r.json -- packet_pipeline 0.3 1 >/dev/null; cat r.json)")
                               .json();
  const JsonValue row = result["regions"][0];
  EXPECT_DOUBLE_EQ(*row["metrics"][0]["value"].to_double(), *row["items"].to_double() / *row["calls"].to_double());
  EXPECT_EQ(sh(R"(jq '.regions[0].name as $name | def calls: map(select(.name == $name).calls) | add;
    (.regions | calls) == ([.intervals[].regions[]?] | calls) and ([.intervals[] | select(.regions)] | length > 2)' r.json)")
                .out,
            "true\n");
}

TEST_F(Compat, GetKeepsEachEventInItsPlace) {
  HODO_NEED(breakpoints);
  EXPECT_EQ(
      sh(fmt::format("{} hodo stat --regions -e user_time,mem:$watched/8:w:u -- likwid_groups get", find_watched)).out,
      "2 0 100\n");
}

/// Two groups that cannot be counted together.
constexpr std::string_view write_rival_groups = R"(for g in 0 1; do
      { printf 'SHORT x\n\nEVENTSET\n'; for k in 0 1 2 3; do echo "E$k mem:$((watched + 32 * g + 8 * k))/8:w:u"; done; printf '\nMETRICS\nSum E0+E1+E2+E3\n'; } >G$g.txt
    done; )";

TEST_F(Compat, SwitchGivesEveryGroupItsTurn) {
  HODO_NEED(breakpoints);
  HODO_NEED(under_six_breakpoints);
  const JsonValue result =
      sh(fmt::format("{}{}hodo stat --regions -M ./G0.txt -M ./G1.txt --format json -o - -- likwid_groups switch",
                     find_watched, write_rival_groups))
          .json();
  for (const std::size_t group : {0U, 1U}) EXPECT_EQ(result["regions"][0]["metrics"][group]["value"].to_double(), 2400);
}

TEST_F(Compat, GetCoversEveryCallWhenGroupsTakeTurnsByTheClock) {
  HODO_NEED(breakpoints);
  HODO_NEED(under_six_breakpoints);
  EXPECT_EQ(sh(fmt::format("{}{}hodo stat --regions -M ./G0.txt -M ./G1.txt -- likwid_groups turns", find_watched,
                           write_rival_groups))
                .out,
            "8 5 1 1 1\n");
  EXPECT_EQ(
      sh(fmt::format("{}{}LIKWID_EVENTS='./G0.txt|./G1.txt' likwid_groups turns", find_watched, write_rival_groups))
          .out,
      "4 5 1 1 1\n");
}

TEST_F(Compat, PinThreadsGivesEachThreadItsCpu) {
  HODO_NEED(ptrace);
  HODO_NEED(cpu_zero);
  HODO_NEED(no_sanitizer);
  const std::string last = sh("taskset -cp $$ | grep -oE '[0-9]+$' | tr -d '\\n'").out;
  EXPECT_EQ(sh(fmt::format("env -u OMP_NUM_THREADS OMP_PROC_BIND=close OMP_PLACES=cores hodo stat --pin-threads {},0 "
                           "-- sh -c 'likwid_groups threads; :' | sort",
                           last))
                .out,
            fmt::format("0 1 {}\n1 1 0\n", last));
  for (const char* first : {"N:0", "S0:0", "E:N:1", "L:N:0", "L:0", "C0:0"})
    EXPECT_EQ(sh(fmt::format("env -u OMP_NUM_THREADS hodo stat --pin-threads {} --per-thread -- likwid_groups threads",
                             first))
                  .out,
              "0 1 0\n");
  EXPECT_EQ(sh("env -u OMP_NUM_THREADS hodo stat --pin-threads S:scatter -- printenv OMP_NUM_THREADS").out,
            sh("nproc").out);
  for (const char* bad : {"C99:0", "X:scatter", "9999", "S99:0", "N:9999", "E:N:9999", "E:N:0", "X:0", "N:", "0@"})
    EXPECT_EQ(attempt(fmt::format("hodo stat --pin-threads {} true", bad)).status, 2) << bad;
}

TEST_F(Compat, MarkersCompileAsOlderLanguages) {
  sh(fmt::format(
      R"(echo 'int main() {{ HODO_REGION("a"); }}' | c++ -std=c++17 -I{0} -include hodo/regions.hpp -fsyntax-only -xc++ -
    echo 'int main(void) {{ HODO_REGION("a"); HODO_REGION_BEGIN("b"); HODO_REGION_END("b"); return 0; }}' | cc -std=c89 -I{0} -include hodo/regions.h -fsyntax-only -xc -)",
      source_path("include")));
}

}  // namespace
}  // namespace hodo::test
