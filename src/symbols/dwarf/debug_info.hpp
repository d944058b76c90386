#pragma once

#include <memory>
#include <vector>

#include "base/core/lazy.hpp"
#include "base/ledger.hpp"
#include "symbols/elf/elf_file.hpp"
#include "symbols/symbol.hpp"

namespace hodo::symbols {
class DebugFinder;
}

namespace hodo::symbols::dwarf {

/// Source lines and inlined frames from DWARF 2 to 5. Nothing is read before the first question, and then only the
/// units that are asked about. Thread-safe.
class DebugInfo {
 public:
  /// Both must outlive this. With no `finder`, debug data in other files counts as missing.
  DebugInfo(const ElfFile& file, const DebugFinder* finder);
  DebugInfo(const DebugInfo&) = delete;
  DebugInfo& operator=(const DebugInfo&) = delete;
  ~DebugInfo();

  [[nodiscard]] SourceLine line_at(std::uint64_t address) const;
  /// Innermost first.
  void add_frames(std::uint64_t address, std::vector<SourceFrame>& frames, bool with_positions) const;

  [[nodiscard]] std::uint64_t count_inlined(std::string_view name) const;

  void find_all_files() const;
  void add_warnings(Ledger& ledger) const;

 private:
  class Index;
  [[nodiscard]] const Index& index() const;

  const ElfFile& file_;
  const DebugFinder* finder_;
  Lazy<std::unique_ptr<Index>> index_;
};

}  // namespace hodo::symbols::dwarf
