// The feature sections that describe the recording machine.

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <array>
#include <ctime>

#include "base/core/clock.hpp"
#include "base/core/version.hpp"
#include "base/io/files.hpp"
#include "base/io/procfs.hpp"
#include "base/io/sysfs.hpp"
#include "base/text/text.hpp"
#include "perfdata/write/preamble.hpp"

namespace hodo::perfdata {
namespace {

BuildId vdso_build_id() {
  const auto* image = reinterpret_cast<const std::byte*>(::getauxval(AT_SYSINFO_EHDR));
  if (image == nullptr) return {};
  const auto header = load<Elf64_Ehdr>(image);
  return BuildId::from_elf({image, header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize});
}

ByteBuilder pmu_section() {
  const std::string folder = "/sys/bus/event_source/devices/";
  ByteBuilder out;
  std::uint32_t count = 0;
  out.u32(count);
  for (const auto& name : list_folder(folder)) {
    const auto type = parse_unsigned(read_attribute(folder + name + "/type").value_or(""));
    if (!type) continue;
    out.u32(*type);
    out.counted(name);
    ++count;
  }
  out.replace(0, count);
  return out;
}

void describe_clock(Preamble& preamble, clockid_t clock) {
  timespec resolution{};
  ::clock_getres(clock, &resolution);
  const std::uint64_t wall_ns = clock_ns(CLOCK_REALTIME);
  const std::uint64_t now_ns = clock_ns(clock);
  preamble.features[feature::clock_id].u64(nanoseconds_of(resolution));
  auto& out = preamble.features[feature::clock_data];
  out.u32(1);  // Version.
  out.u32(static_cast<std::uint32_t>(clock));
  out.u64(wall_ns);
  out.u64(now_ns);
}

void describe_command(ByteBuilder& out, const std::vector<std::string>& words) {
  constexpr std::size_t most_bytes = 60'000;  // One record of a pipe.
  std::uint32_t count = 0;
  out.u32(count);
  for (; count < words.size() && out.size() + words[count].size() < most_bytes; ++count) out.counted(words[count]);
  out.replace(0, count);
}

}  // namespace

void describe_host(Preamble& preamble, const std::vector<std::string>& command_line) {
  auto& features = preamble.features;
  utsname system{};
  ::uname(&system);
  features[feature::hostname].counted(system.nodename);
  features[feature::os_release].counted(system.release);
  features[feature::version].counted("hodo " + std::string{version()});
  features[feature::arch].counted(system.machine);
  features[feature::cpu_count].u32(static_cast<std::uint32_t>(::get_nprocs_conf()));
  features[feature::cpu_count].u32(static_cast<std::uint32_t>(::get_nprocs()));
  if (const auto model = cpu_model_name(); !model.empty()) features[feature::cpu_description].counted(model);
  features[feature::total_memory].u64(static_cast<std::uint64_t>(::get_phys_pages() * (::getpagesize() / 1024)));
  features[feature::pmu_mappings] = pmu_section();
  describe_command(features[feature::command_line], command_line);
  if (const auto& attr = preamble.events.front().attr; attr.use_clockid) describe_clock(preamble, attr.clockid);

  const auto kernel = BuildId::from_notes(to_bytes(try_read_file("/sys/kernel/notes").value_or("")));
  if (!kernel.empty()) preamble.images.push_back({"[kernel.kallsyms]", kernel, true});
  if (const auto vdso = vdso_build_id(); !vdso.empty()) preamble.images.push_back({"[vdso]", vdso, false});
}

}  // namespace hodo::perfdata
