#include "symbols/locate/requests.hpp"

namespace hodo::symbols {

std::string_view cause_of(Problem problem) {
  switch (problem) {
    case Problem::none: return "no symbol covers their address";
    case Problem::missing: return "the file is missing";
    case Problem::mismatch: return "the file is not the one that was recorded (it was rebuilt or replaced)";
    case Problem::unreadable: return "the file cannot be read";
    case Problem::not_elf: return "the file is not in ELF format, or is damaged";
    case Problem::stripped: return "the file is stripped of its symbols";
    case Problem::unserved: return "the file is stripped of its symbols, and debuginfod lacks them or failed";
    case Problem::hidden: return "the kernel hides its addresses from this user";
  }
  return {};
}

std::string_view remedy_for(Problem problem) {
  switch (problem) {
    case Problem::none: return "install the binary's debug package, or give hand-written code a .type and a .size";
    case Problem::missing:
    case Problem::mismatch:
    case Problem::not_elf:
      return "point --symfs at the recorded files (for a kernel, use --kallsyms or --vmlinux), or record again with "
             "hodo";
    case Problem::unreadable: return "run as a user who may read it, or point --symfs at a copy";
    case Problem::stripped:
      return "install its debug package, name its debug file's folder with --debug-dir, or use --debuginfod";
    case Problem::unserved:
      return "set DEBUGINFOD_VERBOSE=1 to see the server's answer, or name its debug file's folder with --debug-dir";
    case Problem::hidden:
      return "run as root, set kernel.kptr_restrict=0 and kernel.perf_event_paranoid=1, or use --kallsyms";
  }
  return {};
}

}  // namespace hodo::symbols
