#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "base/core/build_id.hpp"
#include "symbols/contents.hpp"

namespace hodo::symbols {

struct ElfSection {
  std::string_view name;
  std::size_t index = 0;
  std::uint32_t type = 0;
  std::uint32_t link = 0;
  std::uint64_t flags = 0;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  Bytes bytes;  ///< As stored. Empty if the file does not hold them.

  [[nodiscard]] bool contains(std::uint64_t wanted) const { return wanted - address < size; }
};

struct ElfSegment {
  std::uint32_t type = 0;
  bool executable = false;
  std::uint64_t offset = 0;
  std::uint64_t address = 0;
  std::uint64_t file_size = 0;
  std::uint64_t memory_size = 0;
  std::uint64_t alignment = 0;
};

struct ElfSymbol {
  std::string_view name;
  std::uint64_t value = 0;
  std::uint64_t size = 0;
  std::uint8_t info = 0;
  std::uint8_t other = 0;
  std::uint16_t section = 0;
};

struct ElfRelocation {
  std::uint64_t address = 0;
  std::uint64_t addend = 0;
  std::uint32_t type = 0;
  std::string_view symbol;
};

/// An ELF file of either class and byte order, as plain values. Thread-safe, which libelf's handles are not.
class ElfFile {
 public:
  /// The limit on what a section unpacks to: this size, plus this many times its own. Debug data stays under 50.
  static constexpr std::uint64_t always_unpacked = 16 << 20;
  static constexpr std::uint64_t max_expansion = 200;

  [[nodiscard]] static std::optional<ElfFile> parse(Contents contents);

  [[nodiscard]] const Contents& contents() const { return contents_; }
  [[nodiscard]] const BuildId& build_id() const { return build_id_; }
  [[nodiscard]] std::uint16_t machine() const { return machine_; }
  [[nodiscard]] bool is_64_bit() const;
  [[nodiscard]] bool has_native_byte_order() const;

  [[nodiscard]] const std::vector<ElfSection>& sections() const { return sections_; }
  [[nodiscard]] const std::vector<ElfSegment>& segments() const { return segments_; }
  /// Null unless the file holds the section's bytes.
  [[nodiscard]] const ElfSection* section(std::string_view name) const;
  /// The same for ".debug_NAME", which old linkers call ".zdebug_NAME" when compressed.
  [[nodiscard]] const ElfSection* debug_section(std::string_view name) const;
  [[nodiscard]] bool expands_too_far(const ElfSection& section) const;
  /// A section's bytes, decompressed if need be. Nothing if they are damaged or expand too far.
  [[nodiscard]] std::optional<Contents> unpack(const ElfSection& section) const;

  void for_each_symbol(const ElfSection& table, const std::function<void(const ElfSymbol&)>& visit) const;
  void for_each_relocation(const ElfSection& table, const std::function<void(const ElfRelocation&)>& visit) const;

 private:
  [[nodiscard]] Bytes linked_bytes(const ElfSection& section) const;

  Contents contents_;
  BuildId build_id_;
  std::uint16_t machine_ = 0;
  std::vector<ElfSection> sections_;
  std::vector<ElfSegment> segments_;
};

/// The text at an offset of a string table; empty if the offset is outside it.
[[nodiscard]] inline std::string_view string_at(Bytes table, std::uint64_t offset) {
  return offset < table.size() ? text_before_nul(table.subspan(offset)) : std::string_view{};
}

}  // namespace hodo::symbols
