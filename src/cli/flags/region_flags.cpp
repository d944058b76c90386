#include "cli/flags/region_flags.hpp"

namespace hodo::cli {

void add_region_flags(Flags& flags, regions::Options& options) {
  flags.option(
      "--threads", "LIST",
      [&options](const std::string& list) { options.threads += (options.threads.empty() ? "" : ",") + list; },
      "Measure regions on these threads only: numbers in order of first marker, and names, as in 0,2-3,worker*");
  flags.flag("--split-idle", options.split_idle, "Keep a region's calls that handled zero items apart");
  flags.flag(
      "--always-read", options.always_read,
      "Make markers read counters by system call: slower markers, but page faults and switches cost nothing extra");
}

void add_probe_flag(Flags& flags, std::vector<std::string>& probes) {
  flags.option("--probe", "WHAT", probes,
               "Make a region of each call of FUNCTION[@BINARY], sdt:PROVIDER:BEGIN,END[@BINARY] or syscalls[:NAMES]; "
               "may be repeated");
}

}  // namespace hodo::cli
