#pragma once

#include <optional>
#include <string>

#include "symbols/locate/file_store.hpp"
#include "symbols/locate/requests.hpp"

namespace hodo::symbols {

struct BinaryLocation {
  std::optional<Contents> file;
  Problem problem = Problem::missing;  ///< If there is no file: what was wrong at the recorded path.
  std::string root;                    ///< The folder that stood for the recorded machine's root.
  bool is_doubtful = false;            ///< The recording has no build id for it, and gives another inode.
};

/// Searches --symfs, this machine, the process's container, perf's cache, debug folders and debuginfod, in that order.
[[nodiscard]] BinaryLocation locate_binary(const FileStore& store, const BinaryRequest& request);

}  // namespace hodo::symbols
