#pragma once

#include <sys/stat.h>

#include <deque>
#include <memory>

#include "base/core/hash_map.hpp"
#include "perfdata/records.hpp"
#include "perfdata/write/sink.hpp"
#include "symbols/library.hpp"

namespace hodo::live {

/// Opens each file of code while a recorded process still has it, so that it can be kept however it goes afterwards.
/// Most are only held until it is known which were sampled. Those that may be overwritten, or whose file system may be
/// unmounted, are copied soon.
class HeldFiles {
 public:
  HeldFiles();

  /// `age_ns` is how long ago it was mapped, if that is known. Returns its ContentId if it has no build id.
  ContentId add(const perfdata::MmapRecord& map, std::optional<std::uint64_t> age_ns);
  /// Copies only so much that the recorder's rings do not fill meanwhile.
  void copy_some();

  /// For a Library, which must not outlive this. Its calls must not overlap with `add` or `copy_some`.
  [[nodiscard]] symbols::SearchOptions search_options() const;
  [[nodiscard]] bool lacks_kernel_symbols() const;
  /// The running kernel's, which are then kept.
  [[nodiscard]] std::optional<symbols::Contents> kernel_symbols();
  /// Keeps what `library` has found.
  void keep(symbols::Library& library, Ledger& ledger);
  /// For a recording that cannot be read again: keeps what names any code that was mapped.
  void keep_all(bool with_kernel, Ledger& ledger);

  /// Tells this run's JIT files in the cache from those of an earlier process with the same id.
  [[nodiscard]] const std::string& recording_id() const { return recording_id_; }

 private:
  struct Held {
    UniqueFd file;
    symbols::BinaryRequest request{};  ///< Of a binary, only the path for others.
    std::string name_in_folder{};      ///< If set, `file` is a folder in which it may yet appear.
  };

  [[nodiscard]] ContentId identify(int fd, const struct stat& status);
  void hold(UniqueFd file, symbols::BinaryRequest request);
  void hold_folder_of_perf_map(Pid pid);
  void copy(const std::string& key);
  [[nodiscard]] std::optional<symbols::Contents> contents_of(const std::string& key) const;

  symbols::FileCache cache_;
  HashMap<std::string, Held> held_;                       ///< By key.
  HashMap<std::string, symbols::BinaryRequest> settled_;  ///< The binaries that are held or kept.
  HashMap<std::tuple<dev_t, ino_t, std::uint64_t>, ContentId> content_ids_;
  std::deque<std::pair<std::string, std::uint64_t>> to_copy_;  ///< Keys and sizes.
  std::vector<dev_t> lasting_devices_;
  HashSet<Pid> generators_;
  std::string recording_id_;
  Ledger ledger_;
};

/// Gives the mappings that pass to `files`, which must outlive it, and puts in them the ContentIds that it returns.
[[nodiscard]] std::unique_ptr<perfdata::Sink> make_file_holder(std::unique_ptr<perfdata::Sink> next, HeldFiles& files);

}  // namespace hodo::live
