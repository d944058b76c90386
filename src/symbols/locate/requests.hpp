#pragma once

#include <string>
#include <string_view>

#include "base/core/build_id.hpp"
#include "base/core/ids.hpp"

namespace hodo::symbols {

/// Why addresses have no names.
enum class Problem : std::uint8_t {
  none,
  missing,
  mismatch,  ///< The file at that path is not the recorded one.
  unreadable,
  not_elf,
  stripped,  ///< Never from `open`: for addresses with no symbol in a binary that `is_stripped`.
  unserved,  ///< The same, and debuginfod gave no debug file.
  hidden,    ///< The kernel shows its addresses as zero.
};

/// For the ledger: "the file is missing", and what to do about it.
[[nodiscard]] std::string_view cause_of(Problem problem);
[[nodiscard]] std::string_view remedy_for(Problem problem);

/// A mapped file, as the recording describes it.
struct BinaryRequest {
  std::string path;  ///< Also "[vdso]".
  BuildId build_id;
  Pid pid = no_pid;  ///< A process that mapped it, whose root is searched while it lives.
  /// With no build id, these tell a replaced file from the recorded one. 0 if unknown.
  std::uint64_t device = 0;  ///< `makedev(major, minor)`
  std::uint64_t inode = 0;
  ContentId content = unknown_content;
  /// Where a mapping of it starts. A library may lie inside another file, such as a zip.
  FileOffset mapped_at{};

  [[nodiscard]] bool has_identity() const { return !build_id.empty() || content != unknown_content; }
  /// Overlay file systems put their own number in the upper bits.
  [[nodiscard]] bool may_have_inode(std::uint64_t number) const {
    return inode == 0 || static_cast<std::uint32_t>(number) == static_cast<std::uint32_t>(inode);
  }
};

/// The kernel adds " (deleted)" to the path of a file that has no name any more.
[[nodiscard]] inline std::string_view without_deleted(std::string_view path) {
  constexpr std::string_view deleted = " (deleted)";
  return path.ends_with(deleted) ? path.substr(0, path.size() - deleted.size()) : path;
}

struct KernelRequest {
  BuildId build_id;
  std::string release;    ///< As `uname -r`. With neither this nor a build id, the running kernel is assumed.
  std::string excerpt{};  ///< The lines of kallsyms that the recording holds.
};

}  // namespace hodo::symbols
