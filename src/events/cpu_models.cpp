#include "events/cpu_models.hpp"

#include <algorithm>

#include "base/text/text.hpp"

namespace hodo::events {
namespace {

struct ModelRow {
  std::string_view vendor;
  unsigned family;
  std::string_view models;  ///< Hex numbers and ranges.
  CoreModel core;
  unsigned first_stepping = 0;
  unsigned last_stepping = 0xff;
};

constexpr std::string_view intel = "GenuineIntel";
constexpr std::string_view amd = "AuthenticAMD";
constexpr std::string_view arm = "Arm";

// "broadwell", "icelake" and "goldencove" include every later performance core, "gracemont" and "crestmont" every later
// efficiency core, and "zen2" and "zen4" every later Zen. "client", "tigerlake", "server" and "xeon6" are kinds of
// memory controller.
constexpr std::string_view ice_lake = "client sunnycove icelake broadwell intel";
constexpr std::string_view golden_cove = "tigerlake goldencove icelake broadwell intel";
constexpr std::string_view sapphire_rapids = "sapphirerapids server goldencove icelake broadwell intel";
constexpr std::string_view lion_cove = "lioncove tigerlake goldencove icelake broadwell intel";
constexpr std::string_view crestmont = "crestmont gracemont intel";
constexpr std::string_view skymont = "skymont crestmont gracemont intel";
constexpr std::string_view neoverse_3 = "neoverse-3 neoverse-sve neoverse arm";

// Each row that matches is a kind of core of that CPU.
constexpr ModelRow model_rows[] = {
    {intel, 6, "1A 1E 1F", {"Nehalem", "intel", "nhm", "", 4}},
    {intel, 6, "2E", {"Nehalem-EX", "intel", "nhm_ex", "", 4}},
    {intel, 6, "25", {"Westmere", "intel", "wsm", "", 4}},
    {intel, 6, "2C 2F", {"Westmere-EP", "intel", "wsm_dp", "", 4}},
    {intel, 6, "2A", {"Sandy Bridge", "intel", "snb", "", 4}},
    {intel, 6, "2D", {"Sandy Bridge-EP", "server intel", "snb_ep", "snbep_unc_", 4}},
    {intel, 6, "3A", {"Ivy Bridge", "intel", "ivb", "", 4}},
    {intel, 6, "3E", {"Ivy Bridge-EP", "server intel", "ivb_ep", "ivbep_unc_", 4}},
    {intel, 6, "3C 45 46", {"Haswell", "intel", "hsw", "", 4}},
    {intel, 6, "3F", {"Haswell-EP", "server intel", "hsw_ep", "hswep_unc_", 4}},
    {intel, 6, "3D 47", {"Broadwell", "four-wide broadwell intel", "bdw", "", 4}},
    {intel, 6, "4F 56", {"Broadwell-EP", "server four-wide broadwell intel", "bdw_ep", "bdx_unc_", 4}},
    {intel, 6, "4E 5E 8E 9E A5 A6", {"Skylake", "client skylake four-wide broadwell intel", "skl", "", 4}},
    {intel, 6, "55", {"Skylake-X", "skylakex server skylake four-wide broadwell intel", "skx", "skx_unc_", 4}, 0, 4},
    {intel, 6, "55", {"Cascade Lake", "skylakex server skylake four-wide broadwell intel", "clx", "skx_unc_", 4}, 5},
    {intel, 6, "7D 7E", {"Ice Lake", ice_lake, "icl", "", 5}},
    {intel, 6, "8C 8D", {"Tiger Lake", "tigerlake sunnycove icelake broadwell intel", "icl", "", 5}},
    {intel, 6, "A7", {"Rocket Lake", ice_lake, "icl", "", 5}},
    {intel, 6, "6A 6C", {"Ice Lake-SP", "icelakex server sunnycove icelake broadwell intel", "icx", "icx_unc_", 5}},
    {intel, 6, "8F", {"Sapphire Rapids", sapphire_rapids, "spr", "spr_unc_", 6}},
    {intel, 6, "CF", {"Emerald Rapids", sapphire_rapids, "spr", "spr_unc_", 6}},
    {intel, 6, "AD AE", {"Granite Rapids", "xeon6 goldencove icelake broadwell intel", "gnr", "gnr_unc_", 6}},
    {intel, 6, "97 9A B7 BA BF D7", {"Alder Lake P-core", golden_cove, "adl_glc", "", 6, "cpu_core"}},
    {intel, 6, "97 9A B7 BA BF", {"Alder Lake E-core", "gracemont intel", "adl_grt", "", 5, "cpu_atom"}},
    {intel, 6, "BE", {"Alder Lake-N", "tigerlake gracemont intel", "adl_grt", "", 5}},
    {intel, 6, "AA AC B5", {"Meteor Lake P-core", golden_cove, "", "", 6, "cpu_core"}},
    {intel, 6, "AA AC B5", {"Meteor Lake E-core", crestmont, "", "", 6, "cpu_atom"}},
    {intel, 6, "BD C5 C6", {"Lion Cove", lion_cove, "", "", 8, "cpu_core"}},
    {intel, 6, "BD C5 C6", {"Skymont", skymont, "", "", 8, "cpu_atom"}},
    {intel, 6, "C5", {"Crestmont", crestmont, "", "", 6, "cpu_lowpower"}},
    {intel, 6, "CC D5", {"Cougar Cove", lion_cove, "", "", 8, "cpu_core"}},
    {intel, 6, "CC D5", {"Darkmont", skymont, "", "", 8, "cpu_atom"}},
    {intel, 6, "AF", {"Sierra Forest", "xeon6 crestmont gracemont intel", "", "", 6}},
    {intel, 6, "B6", {"Grand Ridge", "xeon6 crestmont gracemont intel", "", "", 6}},
    {intel, 6, "DD", {"Clearwater Forest", "xeon6 skymont crestmont gracemont intel", "", "", 8}},
    {intel, 6, "37 4A 4C 4D 5A", {"Silvermont", "intel", "slm"}},
    {intel, 6, "5C 5F", {"Goldmont", "intel", "glm"}},
    {intel, 6, "86 96 9C", {"Tremont", "intel", "tmt"}},
    {intel, 6, "57", {"Knights Landing", "intel", "knl"}},
    {intel, 6, "85", {"Knights Mill", "intel", "knm"}},

    {amd, 21, "00-FF", {"Bulldozer", "amd", "amd64_fam15h_interlagos"}},
    {amd, 22, "00-FF", {"Jaguar", "amd", "amd64_fam16h"}},
    {amd, 23, "00-2F", {"Zen", "zen1 zen1-2 zen amd", "amd64_fam17h_zen1"}},
    {amd, 23, "30-FF", {"Zen 2", "zen1-2 zen2-3 zen2 zen amd", "amd64_fam17h_zen2"}},
    {amd, 25, "00-0F 20-5F", {"Zen 3", "zen3 zen2-3 zen2 zen amd", "amd64_fam19h_zen3", "amd64_fam19h_zen3_"}},
    {amd, 25, "10-1F 60-AF", {"Zen 4", "zen4 zen2 zen amd", "amd64_fam19h_zen4", "", 6}},
    {amd, 26, "00-4F 60-7F", {"Zen 5", "zen5 zen4 zen2 zen amd", "amd64_fam1ah_zen5", "", 8}},

    {arm, 0x41, "D0C", {"Neoverse N1", "neoverse-n1 neoverse arm", "arm_n1"}},
    {arm, 0x41, "D40", {"Neoverse V1", "neoverse-v1 neoverse-sve neoverse arm", "arm_v1", "", 8}},
    {arm, 0x41, "D49", {"Neoverse N2", "neoverse-n2-early neoverse-sve neoverse arm", "arm_n2", "", 5}, 0, 2},
    {arm, 0x41, "D49", {"Neoverse N2", "neoverse-sve neoverse arm", "arm_n2", "", 5}, 3},
    {arm, 0x41, "D4F", {"Neoverse V2", "neoverse-sve neoverse arm", "arm_v2", "", 8}},
    {arm, 0x41, "D8E", {"Neoverse N3", neoverse_3, "arm_n3", "", 5}},
    {arm, 0x41, "D83 D84", {"Neoverse V3", neoverse_3, "arm_v3", "", 10}},
};

bool names_model(std::string_view models, unsigned model) {
  const auto ranges = split(models, " ");
  return std::any_of(ranges.begin(), ranges.end(), [model](std::string_view range) {
    const auto ends = split(range, "-");
    return parse_hex(ends.front()) <= model && model <= parse_hex(ends.back());
  });
}

}  // namespace

bool CoreModel::is_in(std::string_view family) const {
  const auto words = split(families, " ");
  return std::find(words.begin(), words.end(), family) != words.end();
}

std::vector<CoreModel> core_models(const CpuId& cpu) {
  std::vector<CoreModel> cores;
  for (const auto& row : model_rows) {
    if (row.vendor == cpu.vendor && row.family == cpu.family && row.first_stepping <= cpu.stepping &&
        cpu.stepping <= row.last_stepping && names_model(row.models, cpu.model)) {
      cores.push_back(row.core);
    }
  }
  if (cores.empty())
    cores.push_back({.families = cpu.is_intel() ? "intel" : cpu.is_amd() ? "amd" : cpu.is_arm() ? "arm" : ""});
  return cores;
}

std::vector<CpuId> known_cpus() {
  std::vector<CpuId> cpus;
  for (const auto& row : model_rows) {
    const auto model = static_cast<unsigned>(parse_hex(split(row.models, " -").front()).value());
    const CpuId cpu{std::string{row.vendor}, row.family, model, row.first_stepping};
    if (std::ranges::find(cpus, cpu) == cpus.end()) cpus.push_back(cpu);
  }
  return cpus;
}

}  // namespace hodo::events
