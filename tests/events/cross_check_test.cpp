// Every core event of Intel's files, against libpfm4's independent tables. docs/events.md has the outcome.

#include <map>
#include <set>

#include "events/described_machine.hpp"
#include "events/libpfm.hpp"
#include "events/tables.hpp"

namespace hodo::test {
namespace {

using Registers = std::pair<std::uint64_t, std::uint64_t>;

std::optional<Registers> by_libpfm(std::string_view pmu, std::string_view specification) {
  auto codes = events::libpfm::encode(fmt::format("{}::{}", pmu, specification));
  if (codes.empty()) return std::nullopt;
  codes.resize(2);
  return Registers{codes[0] & ~std::uint64_t{0x530000}, codes[1]};
}

/// Intel names each value of a parameter; libpfm4 has one event and takes the value.
std::string in_libpfm_words(std::string name) {
  constexpr std::pair<std::string_view, std::string_view> translations[] = {
      {"LOAD_LATENCY_GT_", "LOAD_LATENCY:ldlat="},
      {"OFFCORE_RESPONSE.", "OFFCORE_RESPONSE_0."},
      {"_0.DEMAND_", "_0.DMND_"},
      {"_0.ALL_DATA_RD", "_0.ANY_DATA_RD"},
      {"_0.ALL_RFO", "_0.ANY_RFO"},
      {"_0.ALL_PF_DATA_RD", "_0.ANY_DATA_PF"},
      {"_0.ALL_PF_RFO", "_0.PF_L2_RFO.PF_L3_RFO"},
      {".NO_SNOOP_NEEDED", ".SNP_NOT_NEEDED"},
      {".HIT_OTHER_CORE_NO_FWD", ".SNP_HIT_NO_FWD"},
      {".SNOOP_HIT_WITH_FWD", ".SNP_HIT_WITH_FWD"},
      {".HITM_OTHER_CORE", ".SNP_HITM"},
      {".ANY_SNOOP", ".SNP_ANY"},
      {".SNOOP_MISS_OR_NO_FWD", ".SNP_MISS.SNP_HIT_NO_FWD"},
      {".L3_MISS_LOCAL_DRAM", ".L3_MISS_LOCAL"},
      {".L3_MISS_REMOTE_DRAM", ".L3_MISS_REMOTE_HOP1_DRAM"},
      {".L3_MISS.REMOTE_HIT_FORWARD", ".L3_MISS.SNP_HIT_WITH_FWD"},
      {".L3_MISS.REMOTE_HITM", ".L3_MISS.SNP_HITM"},
      {"LATENCY_GE_2_BUBBLES_GE_1", "IDQ_1_BUBBLE:fe_thres=2"},
      {"LATENCY_GE_2_BUBBLES_GE_2", "IDQ_2_BUBBLES:fe_thres=2"},
      {"LATENCY_GE_2_BUBBLES_GE_3", "IDQ_3_BUBBLES:fe_thres=2"},
      {"FRONTEND_RETIRED.LATENCY_GE_", "FRONTEND_RETIRED.IDQ_4_BUBBLES:fe_thres="},
      {"_DELIV.CORE", "_DELIV_CORE"}};
  for (const auto& [intels, libpfms] : translations) {
    if (const auto at = name.find(intels); at != std::string::npos) name.replace(at, intels.size(), libpfms);
  }
  return name;
}

/// "OCR.DEMAND_RFO.L3_HIT" as "OCR.DEMAND_RFO_L3_HIT".
std::string with_one_unit_mask(const std::string& name) {
  const auto mask = name.find('.') + 1;
  return name.substr(0, mask) + events::spelling_key(name.substr(mask));
}

struct CrossCheck {
  std::size_t equal = 0;
  std::size_t other_name = 0;     ///< libpfm4 has the same registers under another name.
  std::size_t wider_miss = 0;     ///< Equal but for the suppliers of a level 3 miss, of which libpfm4 has only some.
  std::set<std::string> unequal;  ///< The same name, encoded otherwise.
  std::set<std::string> absent;   ///< libpfm4 has neither the name nor the encoding.
};

CrossCheck cross_check(std::string_view cpu, std::string_view pmu) {
  const NamedMachine with_json{cpu, corpus_path("intel-perfmon")};
  events::libpfm::allow_absent_pmus();
  std::set<Registers> known;
  for (const auto& table : events::libpfm::pmus()) {
    if (table.name != pmu) continue;
    for (const auto& name : events::libpfm::names(table.first_event)) known.insert(by_libpfm(pmu, name.text).value());
  }

  constexpr std::uint64_t miss_suppliers = 0x3fc00000;
  CrossCheck check;
  for (const auto& entry :
       with_json.resolver.tables().all([](auto& name, auto&) { return !name.starts_with("UNC_"); })) {
    if (entry.source != "intel-json") continue;
    const auto attr = with_json.attr(entry.name);
    const Registers ours{attr.config, attr.config1};
    auto theirs = by_libpfm(pmu, entry.name);
    if (!theirs) theirs = by_libpfm(pmu, in_libpfm_words(entry.name));
    if (!theirs) theirs = by_libpfm(pmu, with_one_unit_mask(entry.name));
    if (theirs == ours) {
      ++check.equal;
    } else if (!theirs && known.contains(ours)) {
      ++check.other_name;
    } else if (!theirs) {
      check.absent.insert(entry.name);
    } else if (entry.name.find(".L3_MISS") != std::string::npos && ours.first == theirs->first &&
               ((ours.second ^ theirs->second) & ~miss_suppliers) == 0) {
      ++check.wider_miss;
    } else {
      check.unequal.insert(entry.name);
    }
  }
  return check;
}

std::set<std::string> name_set(std::string_view words) {
  const auto names = split(words, " ");
  return {names.begin(), names.end()};
}

/// Where the two disagree, a user without Intel's files must still get Intel's encoding.
void expect_corrected(std::string_view cpu, const std::set<std::string>& names) {
  const NamedMachine with_json{cpu, corpus_path("intel-perfmon")};
  const NamedMachine without{cpu};
  for (const auto& name : names) {
    EXPECT_EQ(without.attr(name).config, with_json.attr(name).config) << name;
    EXPECT_EQ(without.attr(name).config1, with_json.attr(name).config1) << name;
  }
}

class LibpfmCrossCheck : public ::testing::Test {
  void SetUp() override {
    HODO_NEED_CORPUS();
    HODO_NEED(libpfm_4_13);  // The differences below are that release's.
  }
};

TEST_F(LibpfmCrossCheck, AccountsForEverySkylakeXEvent) {
  const auto check = cross_check(skylake_x, "skx");
  EXPECT_EQ(std::tuple(check.equal, check.other_name, check.wider_miss), std::tuple(365U, 27U, 60U));
  EXPECT_EQ(check.unequal, name_set("UOPS_RETIRED.STALL_CYCLES UOPS_RETIRED.TOTAL_CYCLES"));
  EXPECT_EQ(check.absent,
            name_set("BR_INST_RETIRED.ALL_BRANCHES_PEBS BR_MISP_RETIRED.ALL_BRANCHES_PEBS "
                     "CPU_CLK_UNHALTED.THREAD_ANY CPU_CLK_UNHALTED.THREAD_P_ANY DSB2MITE_SWITCHES.COUNT "
                     "FP_ARITH_INST_RETIRED.4_FLOPS FP_ARITH_INST_RETIRED.8_FLOPS FP_ARITH_INST_RETIRED.SCALAR "
                     "FP_ARITH_INST_RETIRED.VECTOR INST_DECODED.DECODERS INST_RETIRED.NOP "
                     "MEMORY_DISAMBIGUATION.HISTORY_RESET OFFCORE_RESPONSE "
                     "OFFCORE_RESPONSE.ALL_READS.L3_HIT.HIT_OTHER_CORE_FWD SW_PREFETCH_ACCESS.ANY "
                     "UOPS_RETIRED.MACRO_FUSED"));
  expect_corrected(skylake_x, check.unequal);
}

TEST_F(LibpfmCrossCheck, AccountsForEverySapphireRapidsEvent) {
  const auto check = cross_check(sapphire_rapids, "spr");
  EXPECT_EQ(std::tuple(check.equal, check.other_name, check.wider_miss), std::tuple(351U, 8U, 0U));
  EXPECT_EQ(check.unequal,
            name_set("INST_RETIRED.ANY CPU_CLK_UNHALTED.THREAD TOPDOWN.BACKEND_BOUND_SLOTS TOPDOWN.BAD_SPEC_SLOTS "
                     "TOPDOWN.BR_MISPREDICT_SLOTS TOPDOWN.MEMORY_BOUND_SLOTS INT_MISC.UNKNOWN_BRANCH_CYCLES "
                     "ARITH.IDIV_ACTIVE ARITH.INT_DIVIDER_ACTIVE EXE.AMX_BUSY UOPS_RETIRED.MS "
                     "MEM_TRANS_RETIRED.STORE_SAMPLE"));
  EXPECT_EQ(check.absent,
            name_set("BACLEARS.ANY CORE_SNOOP_RESPONSE.I_FWD_FE CORE_SNOOP_RESPONSE.I_FWD_M "
                     "CORE_SNOOP_RESPONSE.I_HIT_FSE CORE_SNOOP_RESPONSE.MISS CORE_SNOOP_RESPONSE.S_FWD_FE "
                     "CORE_SNOOP_RESPONSE.S_FWD_M CORE_SNOOP_RESPONSE.S_HIT_FSE EXE_ACTIVITY.2_3_PORTS_UTIL "
                     "EXE_ACTIVITY.EXE_BOUND_0_PORTS HW_INTERRUPTS.MASKED HW_INTERRUPTS.PENDING_AND_MASKED "
                     "HW_INTERRUPTS.RECEIVED ICACHE_DATA.STALL_PERIODS ICACHE_TAG.STALLS_INUSE "
                     "ICACHE_TAG.STALLS_ISB L1D.HWPF_MISS L2_REQUEST.ALL L2_REQUEST.HIT L2_REQUEST.MISS "
                     "L2_RQSTS.ALL_HWPF L2_RQSTS.HIT L2_RQSTS.HWPF_MISS L2_RQSTS.MISS L2_RQSTS.REFERENCES "
                     "L2_TRANS.L2_WB LOCK_CYCLES.CACHE_LOCK_DURATION OCR.DEMAND_DATA_RD.LOCAL_SOCKET_PMM "
                     "OCR.DEMAND_DATA_RD.PMM OFFCORE_REQUESTS.DEMAND_CODE_RD OFFCORE_REQUESTS.DEMAND_RFO "
                     "OFFCORE_REQUESTS.L3_MISS_DEMAND_DATA_RD "
                     "OFFCORE_REQUESTS_OUTSTANDING.CYCLES_WITH_DEMAND_CODE_RD "
                     "OFFCORE_REQUESTS_OUTSTANDING.CYCLES_WITH_DEMAND_DATA_RD "
                     "OFFCORE_REQUESTS_OUTSTANDING.DEMAND_CODE_RD OFFCORE_REQUESTS_OUTSTANDING.DEMAND_DATA_RD "
                     "OFFCORE_REQUESTS_OUTSTANDING.L3_MISS_DEMAND_DATA_RD RS.EMPTY_RESOURCE "
                     "SW_PREFETCH_ACCESS.ANY UOPS_ISSUED.CYCLES"));
  expect_corrected(sapphire_rapids, check.unequal);
}

}  // namespace
}  // namespace hodo::test
