#pragma once

#include <optional>
#include <string>

#include "symbols/elf/elf_file.hpp"
#include "symbols/locate/file_store.hpp"

namespace hodo::symbols {

/// Finds the files that hold one binary's debug data.
class DebugFinder {
 public:
  /// `path` is the binary's as recorded, `root` the folder under which it was found, and `key` its name in the store.
  DebugFinder(FileStore& store, std::string key, std::string root, std::string path)
      : store_{store}, key_{std::move(key)}, root_{std::move(root)}, path_{std::move(path)} {}

  /// By build id, by .gnu_debuglink or by path. The build id or the link's checksum must confirm it.
  [[nodiscard]] std::optional<ElfFile> debug_file(const ElfFile& binary) const;
  /// The file into which dwz moved what several debug files share.
  [[nodiscard]] std::optional<ElfFile> supplement(const ElfFile& debug_file) const;
  /// The .dwp file that packs a binary's .dwo files.
  [[nodiscard]] std::optional<ElfFile> package() const;
  /// A .dwo file, by the name and folder that the compiler gave it.
  [[nodiscard]] std::optional<ElfFile> split_file(std::string_view name, std::string_view folder) const;

 private:
  [[nodiscard]] std::vector<std::string> paths_for_name(std::string_view name) const;

  FileStore& store_;
  std::string key_;
  std::string root_;
  std::string path_;
};

}  // namespace hodo::symbols
