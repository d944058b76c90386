#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "base/error.hpp"
#include "symbols/contents.hpp"

// An archive is a recording, unchanged, and after it the files that name its addresses. See docs/symbols.md.

namespace hodo::symbols {

struct ArchiveParts {
  Bytes recording;
  Bytes files;  ///< For `SearchOptions::archive`. Empty if this is a plain recording.
};

[[nodiscard]] ArchiveParts split_archive(Bytes file);

using ArchivedFiles = std::map<std::string, Contents>;

/// Throws if the list of files is damaged.
[[nodiscard]] ArchivedFiles read_archived_files(const Contents& files);

/// Passes `write` all that is to follow a recording of `recording_size` bytes.
void write_archived_files(std::uint64_t recording_size, const ArchivedFiles& files,
                          const std::function<void(Bytes)>& write);

}  // namespace hodo::symbols
