#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "symbols/contents.hpp"

namespace hodo::symbols {

/// Where to look for the files that name a recording's addresses.
struct SearchOptions {
  std::string symfs;  ///< A folder that stands for the recorded machine's root.
  std::string kallsyms;
  std::string vmlinux;
  std::vector<std::string> debug_folders;  ///< Searched before /usr/lib/debug.
  std::string build_id_cache;              ///< perf's; by default $PERF_BUILDID_DIR or ~/.debug.
  std::string jit_folder;                  ///< Searched first for perf-PID.map and jit-PID.dump.
  bool debuginfod = false;

  // What the recording itself supplies.

  /// The files that `hodo archive` appended.
  Contents archive;
  /// When the recording was last written, in Unix seconds. A binary with no build id that is newer has been replaced.
  std::optional<std::int64_t> recorded_at;
  /// The recorded machine's `uname -r`. If it is not ours, a binary with no build id is taken to be another machine's.
  std::string kernel_release;
  /// What tells its JIT files, and its kernel's symbols and code, from others in the FileCache. Empty for other tools'
  /// files.
  std::string recording_id;
  std::string kernel_layout;
  std::string kernel_copy;
  /// The running kernel's symbols, if they were asked for ahead of time.
  std::shared_future<std::optional<Contents>> running_kallsyms;
  /// While recording: the file of a key, which the recorder holds open.
  std::function<std::optional<Contents>(const std::string& key)> held;
};

}  // namespace hodo::symbols
