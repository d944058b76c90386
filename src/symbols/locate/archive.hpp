#pragma once

#include <functional>
#include <map>
#include <string>

#include "symbols/contents.hpp"

// The files that follow the recording in an archive. docs/symbols.md gives the layout.

namespace hodo::symbols {

using ArchivedFiles = std::map<std::string, Contents>;

/// Throws if the list of files is damaged.
[[nodiscard]] ArchivedFiles read_archived_files(const Contents& files);

/// Passes `write` all that is to follow a recording of `recording_size` bytes.
void write_archived_files(std::uint64_t recording_size, const ArchivedFiles& files,
                          const std::function<void(Bytes)>& write);

}  // namespace hodo::symbols
