#include "events/assumed_pmu.hpp"

#include <algorithm>

#include "events/cpu_models.hpp"
#include "events/wildcard.hpp"

namespace hodo::events {
namespace {

struct AssumedFiles {
  std::string_view family;
  std::string_view pmu;  ///< With wildcards.
  std::string_view files;
};

constexpr std::string_view topdown_aliases =
    "events/slots=event=0,umask=4 events/topdown-retiring=event=0,umask=0x80 "
    "events/topdown-bad-spec=event=0,umask=0x81 "
    "events/topdown-fe-bound=event=0,umask=0x82 events/topdown-be-bound=event=0,umask=0x83";
constexpr std::string_view level_two_aliases =
    "events/topdown-heavy-ops=event=0,umask=0x84 events/topdown-br-mispredict=event=0,umask=0x85 "
    "events/topdown-fetch-lat=event=0,umask=0x86 events/topdown-mem-bound=event=0,umask=0x87";

// The files of every row that matches are joined, and the first of each name counts.
constexpr AssumedFiles assumed_rows[] = {
    {"intel", "cpu*",
     "format/event=config:0-7 format/umask=config:8-15,40-47 format/edge=config:18 format/pc=config:19 "
     "format/any=config:21 format/inv=config:23 format/cmask=config:24-31 format/in_tx=config:32 "
     "format/in_tx_cp=config:33 format/eq=config:36 format/offcore_rsp=config1:0-63 format/ldlat=config1:0-15 "
     "format/frontend=config1:0-23 format/snoop_rsp=config1:0-63"},
    {"icelake", "cpu", topdown_aliases},
    {"icelake", "cpu_core", topdown_aliases},
    {"goldencove", "cpu", level_two_aliases},
    {"goldencove", "cpu_core", level_two_aliases},
    {"skylakex", "uncore_cha*",
     "format/filter_tid=config1:0-8 format/filter_state=config1:17-26 format/filter_opc0=config1:41-50"},
    {"client", "uncore_imc", "events/data_reads=event=0x01 events/data_writes=event=0x02"},
    {"tigerlake", "uncore_imc_free_running*",
     "events/data_read=event=0xff,umask=0x20 events/data_write=event=0xff,umask=0x30"},
    {"intel", "uncore_iio*", "format/ch_mask=config:36-43 format/fc_mask=config:44-46 format/thresh=config:24-35"},
    {"intel", "uncore_*",
     "format/event=config:0-7,21 format/umask=config:8-15,32-63 format/edge=config:18 format/inv=config:23 "
     "format/thresh=config:24-31"},
    {"intel", "power",
     "events/energy-cores=event=0x01 events/energy-ram=event=0x03 events/energy-gpu=event=0x04 "
     "events/energy-psys=event=0x05"},
    {"intel", "msr", "events/cpu_thermal_margin=event=0x07"},
    {"amd", "cpu",
     "format/event=config:0-7,32-35 format/umask=config:8-15 format/edge=config:18 format/inv=config:23 "
     "format/cmask=config:24-31"},
    {"zen", "amd_l3",
     "format/event=config:0-7 format/umask=config:8-15 format/enallslices=config:46 format/enallcores=config:47 "
     "format/sliceid=config:48-50 format/threadmask=config:56-57"},
    {"zen4", "amd_df", "format/event=config:0-7,32-37 format/umask=config:8-15,24-27"},
    {"zen", "amd_df", "format/event=config:0-7,32-35,59-60 format/umask=config:8-15"},
    {"zen4", "amd_umc*", "format/event=config:0-7 format/rdwrmask=config:8-9"},
    {"zen", "power_core", "format/event=config:0-7 events/energy-core=event=0x01"},
    {"intel", "power", "format/event=config:0-7 events/energy-pkg=event=0x02"},
    {"zen", "power", "format/event=config:0-7 events/energy-pkg=event=0x02"},
    {"intel", "msr", "format/event=config:0-63 events/tsc=event=0 events/aperf=event=1 events/mperf=event=2"},
    {"amd", "msr", "format/event=config:0-63 events/tsc=event=0 events/aperf=event=1 events/mperf=event=2"},
    {"arm", "cpu", "format/event=config:0-15 format/long=config1:0 format/rdpmc=config1:1"},
};

constexpr std::string_view well_known_pmus[] = {
    "cpu",      "cpu_core", "cpu_atom", "cpu_lowpower", "armv[89]_*", "arm_*",  "power",     "power_core",
    "msr",      "cstate_*", "intel_pt", "intel_bts",    "cs_etm",     "ibs_op", "ibs_fetch", "amd_*",
    "uncore_*", "imc",      "imc_*",    "cha",          "cha_*",      "upi",    "upi_*",     "pcu",
    "iio",      "iio_*",    "kprobe",   "uprobe",       "i915"};

}  // namespace

std::optional<Pmu> assumed_pmu(const CpuId& cpu, std::string_view name) {
  const auto model = core_models(cpu).front();
  Pmu pmu{.name = std::string{name}};
  for (const auto& row : assumed_rows) {
    if (model.is_in(row.family) && matches_wildcard(row.pmu, pmu.name)) pmu.assumed_files.append(row.files) += ' ';
  }
  if (pmu.assumed_files.empty()) return std::nullopt;
  pmu.is_core = name.starts_with("cpu");
  pmu.is_shared = !pmu.is_core && name != "msr";
  // The kernel numbers all but the first core PMU as it finds them, so their types cannot be known.
  pmu.type = name == "cpu" || name == "cpu_core" ? PERF_TYPE_RAW : PERF_TYPE_MAX;
  if (pmu.is_shared) pmu.cpus = {0};
  return pmu;
}

bool is_well_known_pmu(std::string_view name) {
  return std::any_of(std::begin(well_known_pmus), std::end(well_known_pmus),
                     [text = std::string{name}](std::string_view pattern) { return matches_wildcard(pattern, text); });
}

}  // namespace hodo::events
