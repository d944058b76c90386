// What PAPI says of the machine and the process, and its timers.
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "base/core/clock.hpp"
#include "base/io/files.hpp"
#include "base/io/procfs.hpp"
#include "base/text/text.hpp"
#include "compat/machine/host.hpp"
#include "compat/papi/status.hpp"

namespace hodo::papi {
namespace {

void note_hypervisor([[maybe_unused]] PAPI_hw_info_t& info) {
#if defined(__x86_64__)
  std::array<unsigned, 4> words{};
  __cpuid(1, words[0], words[1], words[2], words[3]);
  info.virtualized = static_cast<int>(words[2] >> 31);
  __cpuid(0x40000000, words[0], words[1], words[2], words[3]);
  if (info.virtualized != 0) fill(info.virtual_vendor_string, {reinterpret_cast<const char*>(&words[1]), 12});
#endif
}

PAPI_mh_info_t hierarchy_of(const std::vector<events::Cache>& caches) {
  PAPI_mh_info_t hierarchy{};
  for (const events::Cache& cache : caches) {
    if (cache.level < 1 || cache.level > PAPI_MAX_MEM_HIERARCHY_LEVELS) continue;
    hierarchy.levels = cache.level;
    auto& kinds = hierarchy.level[cache.level - 1].cache;
    auto* free = std::ranges::find(kinds, PAPI_MH_TYPE_EMPTY, &PAPI_mh_cache_info_t::type);
    using enum events::Cache::Holds;
    const int type = cache.holds == data           ? PAPI_MH_TYPE_DATA
                     : cache.holds == instructions ? PAPI_MH_TYPE_INST
                                                   : PAPI_MH_TYPE_UNIFIED;
    const auto bytes = static_cast<int>(std::min<std::uint64_t>(cache.bytes, INT_MAX));
    if (free != std::end(kinds))
      *free = {type, bytes, cache.line_bytes, bytes / std::max(cache.line_bytes, 1), cache.ways};
  }
  return hierarchy;
}

PAPI_hw_info_t describe_hardware() {
  const auto& [cpu, name, title, topology, parts] = compat::host();
  const auto megahertz = [](const char* file) { return static_cast<int>(std::lround(compat::cpu_hz(0, file) / 1e6)); };
  const auto cpus = static_cast<int>(topology.cpus.size());
  PAPI_hw_info_t info{.ncpu = cpus / topology.numa_nodes,
                      .threads = topology.threads_per_core,
                      .cores = topology.cores / topology.sockets,
                      .sockets = topology.sockets,
                      .nnodes = topology.numa_nodes,
                      .totalcpus = cpus,
                      .vendor = cpu.is_intel() ? PAPI_VENDOR_INTEL
                                : cpu.is_amd() ? PAPI_VENDOR_AMD
                                : cpu.is_arm() ? static_cast<int>(cpu.family)
                                               : PAPI_VENDOR_UNKNOWN,
                      .model = static_cast<int>(cpu.model),
                      .revision = static_cast<float>(cpu.stepping),
                      .cpuid_family = static_cast<int>(cpu.family),
                      .cpuid_model = static_cast<int>(cpu.model),
                      .cpuid_stepping = static_cast<int>(cpu.stepping),
                      .cpu_max_mhz = megahertz("cpuinfo_max_freq"),
                      .cpu_min_mhz = megahertz("cpuinfo_min_freq"),
                      .mem_hierarchy = hierarchy_of(parts.caches)};
  info.clock_mhz = info.cpu_max_mhz;
  info.mhz = static_cast<float>(info.cpu_max_mhz);
  fill(info.vendor_string, cpu.vendor);
  fill(info.model_string, name);
  note_hypervisor(info);
  return info;
}

/// The program, and then its libraries.
std::vector<PAPI_address_map_t> loaded_files() {
  std::vector<PAPI_address_map_t> files;
  ::dl_iterate_phdr(
      [](dl_phdr_info* file, std::size_t, void* list) {
        PAPI_address_map_t map{};
        fill(map.name, file->dlpi_name);
        for (const auto& segment : std::span{file->dlpi_phdr, file->dlpi_phnum}) {
          if (segment.p_type != PT_LOAD) continue;
          auto* start = reinterpret_cast<char*>(file->dlpi_addr + segment.p_vaddr);
          if ((segment.p_flags & PF_X) != 0) {
            if (map.text_start == nullptr) map.text_start = start;
            map.text_end = start + segment.p_memsz;
          } else if ((segment.p_flags & PF_W) != 0) {
            if (map.data_start == nullptr) map.data_start = start;
            map.data_end = map.bss_start = start + segment.p_filesz;
            map.bss_end = start + segment.p_memsz;
          }
        }
        return guarded([&] { static_cast<decltype(files)*>(list)->push_back(map); });
      },
      &files);
  return files;
}

PAPI_exe_info_t describe_program() {
  PAPI_exe_info_t info{.address_info = loaded_files().at(0)};
  fill(info.fullname, std::filesystem::read_symlink("/proc/self/exe").string());
  fill(info.address_info.name, base_name(info.fullname));
  return info;
}

}  // namespace
}  // namespace hodo::papi

using namespace hodo::papi;

const PAPI_hw_info_t* PAPI_get_hardware_info() {
  return guarded_pointer([] {
    static const PAPI_hw_info_t info = describe_hardware();
    return &info;
  });
}

const PAPI_exe_info_t* PAPI_get_executable_info() {
  return guarded_pointer([] {
    static const PAPI_exe_info_t info = describe_program();
    return &info;
  });
}

const PAPI_shlib_info_t* PAPI_get_shared_lib_info() {
  return guarded_pointer([] {
    thread_local std::vector<PAPI_address_map_t> files;
    thread_local PAPI_shlib_info_t info;
    files = loaded_files();
    std::erase_if(files,
                  [](const PAPI_address_map_t& file) { return file.name[0] == '\0' || file.text_start == nullptr; });
    info = {files.empty() ? nullptr : files.data(), static_cast<int>(files.size())};
    return &info;
  });
}

int PAPI_get_dmem_info(PAPI_dmem_info_t* info) {
  return guarded([&] {
    const std::string text = hodo::read_file("/proc/self/status");
    const auto size = [&](std::string_view key) { return static_cast<long long>(hodo::kibibytes_after(text, key)); };
    *given(info) = {
        size("VmPeak:"), size("VmSize:"), size("VmRSS:"),  size("VmHWM:"), size("RssFile:") + size("RssShmem:"),
        size("VmExe:"),  size("VmLib:"),  size("VmData:"), size("VmLck:"), size("VmStk:"),
        ::getpagesize(), size("VmPTE:")};
  });
}

long long PAPI_get_real_cyc() { return static_cast<long long>(hodo::compat::ticks()); }

long long PAPI_get_real_nsec() { return static_cast<long long>(hodo::monotonic_ns()); }

long long PAPI_get_real_usec() { return PAPI_get_real_nsec() / 1000; }

long long PAPI_get_virt_cyc() {
  const double ticks_per_ns = hodo::compat::ticks_per_ns();
  return static_cast<long long>(static_cast<double>(PAPI_get_virt_nsec()) * ticks_per_ns);
}

long long PAPI_get_virt_nsec() { return static_cast<long long>(hodo::clock_ns(CLOCK_THREAD_CPUTIME_ID)); }

long long PAPI_get_virt_usec() { return PAPI_get_virt_nsec() / 1000; }
