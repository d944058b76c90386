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

/// By its build id, or else by its content.
[[nodiscard]] bool is_the_one(const Contents& file, const BinaryRequest& request);
/// 0, or for a binary inside another file the nearest page at or before `mapped_at` that starts one.
[[nodiscard]] std::optional<std::uint64_t> start_of_elf(Bytes file, FileOffset mapped_at);

/// Searches --symfs, this machine, the process's container, the recorder's copies, the process itself, perf's cache,
/// debug folders and debuginfod, in that order.
[[nodiscard]] BinaryLocation locate_binary(const FileStore& store, const BinaryRequest& request);

}  // namespace hodo::symbols
