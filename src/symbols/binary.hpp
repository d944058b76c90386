#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/core/build_id.hpp"
#include "base/core/ids.hpp"
#include "base/ledger.hpp"
#include "symbols/contents.hpp"
#include "symbols/symbol.hpp"

namespace hodo::symbols {

class DebugFinder;
class ElfFile;

struct SectionView {
  Bytes bytes;  ///< Empty if there is no such section.
  ElfAddress address{};
};

/// An executable or shared library, with its separate debug files. Symbols, and each compilation unit's lines and
/// functions, are read when first asked for. Every call is thread-safe, and results live as long as the Binary.
class Binary {
 public:
  /// Null unless `file` is ELF. Without a `finder`, no other file is looked for. A binary inside another
  /// file begins at `start`, and its offsets are those of the whole file.
  [[nodiscard]] static std::unique_ptr<Binary> parse(Contents file, std::shared_ptr<const DebugFinder> finder = {},
                                                     FileOffset start = {});
  Binary(const Binary&) = delete;
  Binary& operator=(const Binary&) = delete;
  ~Binary();

  /// Where it was found, which need not be the recorded path.
  [[nodiscard]] const std::string& origin() const;
  [[nodiscard]] const BuildId& build_id() const;
  /// ELF's EM_ number.
  [[nodiscard]] std::uint16_t machine() const;
  [[nodiscard]] bool is_64_bit() const;

  /// Through the load segment that holds the offset.
  [[nodiscard]] std::optional<ElfAddress> address_of(FileOffset offset) const;
  [[nodiscard]] std::optional<FileOffset> offset_of(ElfAddress address) const;
  /// From there to the end of the file. Empty where only the debug file was found, for that holds no code.
  [[nodiscard]] Bytes bytes_at(FileOffset offset) const;

  [[nodiscard]] const Symbol* symbol_at(ElfAddress address) const;
  // These take a result of `symbol_at`.
  /// False if it is only taken to reach to the next symbol.
  [[nodiscard]] static bool has_size(const Symbol& symbol);
  /// Another function that the compiler or linker folded into this one for having the same code, or null.
  [[nodiscard]] const Symbol* folded_with(const Symbol& symbol) const;
  /// All symbols for which `is_named` holds, aliases too, in order of address.
  [[nodiscard]] std::vector<const Symbol*> symbols_named(std::string_view name, bool with_clones = false) const;
  /// Whether only exported symbols are left, and no debug file makes up for it.
  [[nodiscard]] bool is_stripped() const;

  /// Cheap: it reads no debug data.
  [[nodiscard]] bool has_debug_info() const;
  /// Replaces `frames` by the functions at `address`, innermost first. All but the last were inlined.
  /// None if the debug data does not cover the address. Their positions cost a line table for each unit.
  void frames_at(ElfAddress address, std::vector<SourceFrame>& frames, bool with_positions = true) const;
  /// The innermost frame's position, at less cost.
  [[nodiscard]] SourceLine line_at(ElfAddress address) const;

  /// How many calls of that function were inlined. It reads all the debug data.
  [[nodiscard]] std::uint64_t count_inlined(std::string_view name) const;

  [[nodiscard]] const ElfFile& elf() const;
  [[nodiscard]] SectionView eh_frame_hdr() const;
  [[nodiscard]] SectionView eh_frame() const;
  /// May have to find the debug file and decompress, so ask only where .eh_frame has no answer.
  [[nodiscard]] Bytes debug_frame() const;

  /// Finds every debug file now, for an archive.
  void find_all_files() const;
  /// Adds what went wrong with the debug data read so far.
  void add_warnings(Ledger& ledger) const;

 private:
  struct Parts;
  explicit Binary(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace hodo::symbols
