#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include "base/core/lazy.hpp"
#include "symbols/dwarf/abbreviations.hpp"
#include "symbols/elf/elf_file.hpp"

namespace hodo::symbols::dwarf {

enum class Section { info, abbrev, aranges, line, str, line_str, str_offsets, addr, ranges, rnglists, cu_index, count };

/// One file's debug sections, each decompressed when first needed. Thread-safe.
class Sections {
 public:
  /// In a split file the names end in ".dwo".
  Sections(ElfFile file, bool is_split) : file_{std::move(file)}, is_split_{is_split} {}

  [[nodiscard]] const ElfFile& file() const { return file_; }
  [[nodiscard]] Bytes operator[](Section section) const {
    return contents_[static_cast<std::size_t>(section)].get([&] { return unpack(section); }).bytes;
  }
  /// Units may share a table, so each is parsed once.
  [[nodiscard]] const Abbreviations& abbreviations(std::uint64_t offset, Encoding encoding) const;

  void note_damage() const { damaged_ = true; }
  [[nodiscard]] bool is_damaged() const { return damaged_; }

 private:
  [[nodiscard]] Contents unpack(Section section) const;

  ElfFile file_;
  bool is_split_;
  std::array<Lazy<Contents>, static_cast<std::size_t>(Section::count)> contents_;
  mutable std::atomic<bool> damaged_{false};
  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::uint64_t, Encoding>, Lazy<Abbreviations>> abbreviations_;
};

}  // namespace hodo::symbols::dwarf
