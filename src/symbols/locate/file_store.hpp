#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "symbols/elf/elf_file.hpp"
#include "symbols/locate/archive.hpp"
#include "symbols/locate/debuginfod.hpp"
#include "symbols/locate/file_cache.hpp"
#include "symbols/locate/search_options.hpp"

namespace hodo::symbols {

/// Every outside file comes through here, under a key that says what it is for. So an archive can stand in for the
/// file system, and what was found can be made into one. Thread-safe.
class FileStore {
 public:
  /// Throws if a file or folder that the options name is absent.
  explicit FileStore(SearchOptions options);

  [[nodiscard]] const SearchOptions& options() const { return options_; }
  [[nodiscard]] bool has_archive() const { return !options_.archive.bytes.empty(); }
  /// Whether to search for files whose identity nothing confirms. An archive that lacks one is not made up for by this
  /// machine's.
  [[nodiscard]] bool takes_unconfirmed() const { return !has_archive() || user_named_a_place(); }
  /// Null unless the user asked for downloads.
  [[nodiscard]] const Debuginfod* debuginfod() const { return debuginfod_ ? &*debuginfod_ : nullptr; }

  /// The archive's file of that key, or else what `search` finds, or else the recorder's copy.
  std::optional<Contents> find(const std::string& key, const std::function<std::optional<Contents>()>& search);
  /// Searches only if it `takes_unconfirmed`.
  std::optional<Contents> find_unconfirmed(const std::string& key,
                                           const std::function<std::optional<Contents>()>& search);
  /// For a file that is of one run: a process id or a kernel's addresses mean something else later. The recorder's copy
  /// is preferred.
  std::optional<Contents> find_of_run(const std::string& key, const std::function<std::optional<Contents>()>& search);
  /// What the recorder holds, or has kept.
  [[nodiscard]] std::optional<Contents> kept(const std::string& key) const;
  /// Its key in the FileCache; empty if nothing there could be known to be the right file.
  [[nodiscard]] std::string cache_key(const std::string& key) const;
  /// Uses this file, whatever the archive holds.
  void put(const std::string& key, const Contents& file);
  [[nodiscard]] ArchivedFiles found() const;

  /// The user's folders of debug files, then the system's: under `root`, under --symfs and on this machine.
  [[nodiscard]] std::vector<std::string> debug_folders(const std::string& root) const;
  /// The folder for this id in perf's cache; in old caches, the file itself.
  [[nodiscard]] std::string cache_entry(const BuildId& id) const;
  /// Where a debug file with this id may be.
  [[nodiscard]] std::vector<std::string> debug_paths(const BuildId& id, const std::string& root) const;

 private:
  [[nodiscard]] bool user_named_a_place() const { return !options_.symfs.empty() || !options_.jit_folder.empty(); }

  SearchOptions options_;
  FileCache cache_;
  ArchivedFiles archived_;
  std::optional<Debuginfod> debuginfod_;
  mutable std::mutex mutex_;
  ArchivedFiles found_;
};

using ElfTest = std::function<bool(const ElfFile&)>;

/// `file`, if it is ELF and passes the test.
[[nodiscard]] std::optional<Contents> if_elf(std::optional<Contents> file, const ElfTest& test);
[[nodiscard]] std::optional<Contents> first_elf(const std::vector<std::string>& paths, const ElfTest& test);
[[nodiscard]] std::optional<Contents> first_file(const std::vector<std::string>& paths);

/// perf's: $PERF_BUILDID_DIR or ~/.debug.
[[nodiscard]] std::string default_build_id_cache();
/// FOLDER/.build-id/ab/cdef...
[[nodiscard]] std::string build_id_path(std::string_view folder, const BuildId& id);

}  // namespace hodo::symbols
