#include "cli/flags/symbol_flags.hpp"

namespace hodo::cli {

void add_symbol_flags(Flags& flags, symbols::SearchOptions& options) {
  flags.option("--symfs", "DIR", options.symfs, "Look for binaries under this folder, as if it were the root");
  flags.option("--kallsyms", "FILE", options.kallsyms, "Name kernel addresses by this copy of /proc/kallsyms");
  flags.option("-k,--vmlinux", "FILE", options.vmlinux, "Take kernel names and source lines from this image");
  flags.option("--debug-dir", "DIR", options.debug_folders, "Also look here for debug files; may be repeated");
  flags.option("--buildid-dir", "DIR", options.build_id_cache, "perf's build-id cache (default: ~/.debug)");
  flags.option("--jit-dir", "DIR", options.jit_folder, "Look here first for perf-PID.map and jit-PID.dump");
  flags.flag("--debuginfod", options.debuginfod, "Download missing files from the servers in $DEBUGINFOD_URLS");
}

}  // namespace hodo::cli
