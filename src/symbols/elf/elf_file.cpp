#include "symbols/elf/elf_file.hpp"

#include <endian.h>
#include <fmt/core.h>
#include <gelf.h>
#include <libdeflate.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <bit>
#include <cerrno>
#include <new>

#include "base/core/error.hpp"
#include "base/core/huge_pages.hpp"
#include "base/text/display.hpp"

namespace hodo::symbols {
namespace {

using ElfHandle = std::unique_ptr<Elf, decltype(&elf_end)>;

constexpr std::uint32_t elf_compress_zstd = 2;  // ELFCOMPRESS_ZSTD, which glibc 2.36 lacks.

/// libelf gives null for a damaged file and for want of memory alike. The second must not pass for a lack of names.
template <class... Parameters, class Result>
Result* call_libelf(Result* (*function)(Parameters...), std::type_identity_t<Parameters>... arguments) {
  errno = 0;
  Result* const result = function(arguments...);
  if (result == nullptr && errno == ENOMEM) throw std::bad_alloc{};
  return result;
}

ElfHandle open_elf(Bytes bytes) {
  [[maybe_unused]] static const auto version = elf_version(EV_CURRENT);
  // libelf writes to the image only when asked to change it.
  return {call_libelf(elf_memory, const_cast<char*>(as_text(bytes).data()), bytes.size()), elf_end};
}

Elf_Data* section_data(const ElfHandle& elf, std::size_t index) {
  return call_libelf(elf_getdata, elf_getscn(elf.get(), index), nullptr);
}

std::vector<ElfSection> read_section_headers(Elf* elf, Bytes file) {
  const auto stored_bytes = [&](const GElf_Shdr& header) {
    return header.sh_type == SHT_NOBITS ? Bytes{} : slice(file, header.sh_offset, header.sh_size);
  };
  GElf_Shdr header{};
  std::size_t names_index = 0;
  if (elf_getshdrstrndx(elf, &names_index) != 0 ||
      call_libelf(gelf_getshdr, elf_getscn(elf, names_index), &header) == nullptr)
    return {};
  const auto names = stored_bytes(header);
  std::vector<ElfSection> sections;
  while (gelf_getshdr(elf_getscn(elf, sections.size()), &header) != nullptr) {
    sections.push_back({string_at(names, header.sh_name), sections.size(), header.sh_type, header.sh_link,
                        header.sh_flags, header.sh_addr, header.sh_size, stored_bytes(header)});
  }
  return sections;
}

std::vector<ElfSegment> read_segment_headers(Elf* elf) {
  std::size_t count = 0;
  if (elf_getphdrnum(elf, &count) != 0) return {};
  std::vector<ElfSegment> segments;
  GElf_Phdr header{};
  while (segments.size() < count &&
         call_libelf(gelf_getphdr, elf, static_cast<int>(segments.size()), &header) != nullptr) {
    segments.push_back({header.p_type, (header.p_flags & PF_X) != 0, header.p_offset, header.p_vaddr, header.p_filesz,
                        header.p_memsz, header.p_align});
  }
  return segments;
}

/// libelf turns the notes' headers to our byte order.
BuildId build_id_in_notes(const Elf_Data* notes) {
  if (notes == nullptr || notes->d_buf == nullptr) return {};
  return BuildId::from_notes({static_cast<const std::byte*>(notes->d_buf), notes->d_size});
}

bool inflate_exactly(std::uint32_t method, Bytes packed, std::span<std::byte> out) {
  if (method == elf_compress_zstd) {
    const std::size_t size = ZSTD_decompress(out.data(), out.size(), packed.data(), packed.size());
    if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation) throw std::bad_alloc{};
    return size == out.size();
  }
  if (method != ELFCOMPRESS_ZLIB) return false;
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater{
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
  if (!inflater) throw std::bad_alloc{};
  return libdeflate_zlib_decompress(inflater.get(), packed.data(), packed.size(), out.data(), out.size(), nullptr) ==
         LIBDEFLATE_SUCCESS;
}

struct PackedSection {
  std::uint32_t method = 0;
  std::uint64_t size = 0;  ///< As it claims, once unpacked.
  Bytes bytes;
};

template <class Header>
PackedSection packed_after_header(Cursor cursor) {
  const auto header = cursor.read<Header>();
  return {header.ch_type, header.ch_size, cursor.rest()};
}

/// Nothing for a section that is stored as it is.
std::optional<PackedSection> packing_of(const ElfSection& section, bool is_64_bit) {
  Cursor cursor{section.bytes};
  if ((section.flags & SHF_COMPRESSED) != 0) {
    return is_64_bit ? packed_after_header<Elf64_Chdr>(cursor) : packed_after_header<Elf32_Chdr>(cursor);
  }
  if (!section.name.starts_with(".zdebug_") || as_text(cursor.take(4)) != "ZLIB") return std::nullopt;
  return PackedSection{ELFCOMPRESS_ZLIB, be64toh(cursor.u64()), cursor.rest()};
}

}  // namespace

std::optional<ElfFile> ElfFile::parse(Contents contents) {
  if (!as_text(contents.bytes).starts_with(ELFMAG)) return std::nullopt;
  const auto elf = open_elf(contents.bytes);
  GElf_Ehdr header{};
  if (gelf_getehdr(elf.get(), &header) == nullptr) return std::nullopt;

  ElfFile file;
  file.machine_ = header.e_machine;
  file.sections_ = read_section_headers(elf.get(), contents.bytes);
  file.segments_ = read_segment_headers(elf.get());
  for (const auto& section : file.sections_) {
    if (section.type == SHT_NOTE && file.build_id_.empty())
      file.build_id_ = build_id_in_notes(section_data(elf, section.index));
  }
  if (file.build_id_.empty()) file.build_id_ = BuildId::from_elf(contents.bytes);
  file.contents_ = std::move(contents);
  return file;
}

bool ElfFile::is_64_bit() const { return contents_.bytes[EI_CLASS] == std::byte{ELFCLASS64}; }

bool ElfFile::has_native_byte_order() const {
  return (contents_.bytes[EI_DATA] == std::byte{ELFDATA2LSB}) == (std::endian::native == std::endian::little);
}

const ElfSection* ElfFile::section(std::string_view name) const {
  // From the end: where type units repeat a section's name, the compilation unit's comes last.
  for (auto section = sections_.rbegin(); section != sections_.rend(); ++section) {
    if (section->name == name && !section->bytes.empty()) return &*section;
  }
  return nullptr;
}

const ElfSection* ElfFile::debug_section(std::string_view name) const {
  const auto* found = section(std::string{".debug_"}.append(name));
  return found != nullptr ? found : section(std::string{".zdebug_"}.append(name));
}

bool ElfFile::expands_too_far(const ElfSection& section) const {
  const auto packed = packing_of(section, is_64_bit());
  return packed && packed->size > always_unpacked + max_expansion * packed->bytes.size();
}

std::optional<Contents> ElfFile::unpack(const ElfSection& section) const {
  const auto packed = packing_of(section, is_64_bit());
  if (!packed) return Contents{section.bytes, contents_.owner};
  if (expands_too_far(section)) return std::nullopt;
  const std::shared_ptr<std::byte[]> buffer{new (std::nothrow) std::byte[packed->size]};
  if (!buffer) {
    throw system_error(
        fmt::format("cannot unpack the {} of {} in '{}'", size_text(packed->size), section.name, contents_.origin),
        ENOMEM);
  }
  prefer_huge_pages(buffer.get(), packed->size);
  if (!inflate_exactly(packed->method, packed->bytes, {buffer.get(), packed->size})) return std::nullopt;
  return Contents{{buffer.get(), packed->size}, buffer};
}

Bytes ElfFile::linked_bytes(const ElfSection& section) const {
  return section.link < sections_.size() ? sections_[section.link].bytes : Bytes{};
}

void ElfFile::for_each_symbol(const ElfSection& table, const std::function<void(const ElfSymbol&)>& visit) const {
  const auto elf = open_elf(contents_.bytes);
  auto* const data = section_data(elf, table.index);
  const auto names = linked_bytes(table);
  GElf_Sym symbol{};
  for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
    visit({string_at(names, symbol.st_name), symbol.st_value, symbol.st_size, symbol.st_info, symbol.st_other,
           symbol.st_shndx});
  }
}

void ElfFile::for_each_relocation(const ElfSection& table,
                                  const std::function<void(const ElfRelocation&)>& visit) const {
  if (table.link >= sections_.size()) return;
  const auto elf = open_elf(contents_.bytes);
  auto* const data = section_data(elf, table.index);
  auto* const symbols = section_data(elf, table.link);
  const auto names = linked_bytes(sections_[table.link]);
  const auto report = [&](std::uint64_t address, std::uint64_t info, std::int64_t addend) {
    GElf_Sym symbol{};
    const bool has_symbol =
        GELF_R_SYM(info) != 0 && gelf_getsym(symbols, static_cast<int>(GELF_R_SYM(info)), &symbol) != nullptr;
    visit({address, static_cast<std::uint64_t>(addend), static_cast<std::uint32_t>(GELF_R_TYPE(info)),
           has_symbol ? string_at(names, symbol.st_name) : std::string_view{}});
  };
  if (table.type == SHT_RELA) {
    GElf_Rela entry{};
    for (int i = 0; gelf_getrela(data, i, &entry) != nullptr; ++i) report(entry.r_offset, entry.r_info, entry.r_addend);
  } else if (table.type == SHT_REL) {
    GElf_Rel entry{};
    for (int i = 0; gelf_getrel(data, i, &entry) != nullptr; ++i) report(entry.r_offset, entry.r_info, 0);
  }
}

}  // namespace hodo::symbols
