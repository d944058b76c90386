#include "output/recording_header.hpp"

#include <fmt/format.h>

#include "base/escape.hpp"

namespace hodo::output {

void write_recording_header(TextBuffer& out, const perfdata::Recording& recording) {
  const auto& header = recording.header();
  const auto& index = recording.index();
  const auto line = [&](std::string_view label, const std::string& value) {
    if (!value.empty() && value != "0") out.print("# {} : {}\n", label, printable(value));
  };
  const auto seconds = [](std::uint64_t ns) {
    return ns == 0 ? "" : fmt::format("{}.{:06}", ns / 1'000'000'000, ns % 1'000'000'000 / 1000);
  };
  out.append("# ========\n");
  line("hostname", header.host_name);
  line("os release", header.os_release);
  line("perf version", header.tool_version);
  line("arch", header.arch);
  line("nrcpus online", std::to_string(header.cpus_online));
  line("nrcpus avail", std::to_string(header.cpus_available));
  line("cpudesc", header.cpu_description);
  line("cpuid", header.cpu_id);
  line("total memory", header.memory_kib == 0 ? "" : fmt::format("{} kB", header.memory_kib));
  line("cmdline", fmt::format("{}", fmt::join(header.command_line, " ")));
  for (const auto& event : recording.events().all()) {
    line("event", fmt::format("name = {}, type = {}, config = {:#x}, {} = {}, sample_type = {:#x}", event.name,
                              event.attr.type, event.attr.config, event.attr.freq ? "sample_freq" : "sample_period",
                              event.attr.sample_period, event.attr.sample_type));
  }
  line("time of first sample", seconds(raw(index.first_sample_time)));
  line("time of last sample", seconds(raw(index.last_sample_time)));
  line("format", fmt::format("{} mode, {}-endian{}", header.pipe_mode ? "pipe" : "file",
                             header.big_endian ? "big" : "little", header.compressed ? ", zstd" : ""));
  out.append("# ========\n#\n");
}

}  // namespace hodo::output
