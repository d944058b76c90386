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

TEST_F(Compat, GetKeepsEachEventInItsPlace) {
  HODO_NEED(breakpoints);
  EXPECT_EQ(
      sh(fmt::format("{} hodo stat --regions -e user_time,mem:$watched/8:w:u -- likwid_groups get", find_watched)).out,
      "2 0 100\n");
}

TEST_F(Compat, SwitchGivesEveryGroupItsTurn) {
  HODO_NEED(breakpoints);
  HODO_NEED(under_six_breakpoints);
  const JsonValue result = sh(std::string{find_watched} + R"(for g in 0 1; do
      { printf 'SHORT x\n\nEVENTSET\n'; for k in 0 1 2 3; do echo "E$k mem:$((watched + 32 * g + 8 * k))/8:w:u"; done; printf '\nMETRICS\nSum E0+E1+E2+E3\n'; } >G$g.txt
    done
    hodo stat --regions -M ./G0.txt -M ./G1.txt --format json -o - -- likwid_groups switch)")
                               .json();
  for (const std::size_t group : {0U, 1U}) EXPECT_EQ(result["regions"][0]["metrics"][group]["value"].to_double(), 2400);
}

TEST_F(Compat, PinThreadsGivesEachThreadItsCpu) {
  HODO_NEED(ptrace);
  HODO_NEED(cpu_zero);
  HODO_NEED(no_sanitizer);
  const std::string last = sh("taskset -cp $$ | grep -oE '[0-9]+$' | tr -d '\\n'").out;
  EXPECT_EQ(
      sh(fmt::format("env -u OMP_NUM_THREADS hodo stat --pin-threads {},0 -- sh -c 'likwid_groups threads; :' | sort",
                     last))
          .out,
      fmt::format("0 1 {}\n1 1 0\n", last));
  for (const char* first : {"N:0", "S0:0", "E:N:1"})
    EXPECT_EQ(sh(fmt::format("env -u OMP_NUM_THREADS hodo stat --pin-threads {} --per-thread -- likwid_groups threads",
                             first))
                  .out,
              "0 1 0\n");
  for (const char* bad : {"9999", "S99:0", "N:9999", "E:N:9999", "E:N:0", "X:0", "N:", "0@"})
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
