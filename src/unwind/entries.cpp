#include "unwind/entries.hpp"

#include <dwarf.h>

namespace hodo::unwind {
namespace {

struct Entry {
  Cursor content;  ///< After the id.
  /// Where a description's common entry is; nothing if this is one.
  std::optional<std::uint64_t> common_offset;
};

std::optional<Entry> read_entry(const FrameSection& section, std::uint64_t offset) {
  Cursor cursor{section.bytes};
  cursor.skip(offset);
  std::uint64_t length = cursor.u32();
  const bool wide = length == UINT32_MAX;
  if (wide) length = cursor.u64();
  const std::uint64_t id_offset = section.bytes.size() - cursor.remaining();
  Entry entry{Cursor{cursor.take(length)}};
  const bool wide_id = wide && !section.is_eh_frame;
  const std::uint64_t id = wide_id ? entry.content.u64() : entry.content.u32();
  if (!entry.content.ok()) return std::nullopt;
  if (section.is_eh_frame && id != 0) entry.common_offset = id_offset - id;
  if (!section.is_eh_frame && id != (wide_id ? UINT64_MAX : UINT32_MAX)) entry.common_offset = id;
  return entry;
}

struct Augmentation {
  bool has_data = false;
  std::uint8_t address_form = DW_EH_PE_absptr;
};

std::optional<Augmentation> read_common(Cursor cursor, Description& description) {
  const std::uint8_t version = cursor.u8();
  const auto letters = cursor.c_string();
  if (version >= 4) cursor.skip(2);  // The sizes of addresses and segments.
  description.code_factor = cursor.uleb();
  description.data_factor = cursor.sleb();
  description.return_register = version == 1 ? cursor.u8() : cursor.uleb();
  Augmentation augmentation{letters.starts_with('z')};
  Cursor data{augmentation.has_data ? cursor.take(cursor.uleb()) : Bytes{}};
  for (const char letter : letters) {
    if (letter == 'R') augmentation.address_form = data.u8();
    if (letter == 'L') data.skip(1);
    if (letter == 'P') read_encoded(data, data.u8());
    if (letter == 'S') description.is_signal_frame = true;
  }
  description.initial_program = cursor.rest();
  return cursor.ok() && data.ok() ? std::optional{augmentation} : std::nullopt;
}

}  // namespace

std::uint64_t read_encoded(Cursor& cursor, std::uint8_t form) {
  switch (form & 0x0F) {
    case DW_EH_PE_uleb128: return cursor.uleb();
    case DW_EH_PE_sleb128: return static_cast<std::uint64_t>(cursor.sleb());
    case DW_EH_PE_udata2: return cursor.u16();
    case DW_EH_PE_sdata2: return static_cast<std::uint64_t>(cursor.read<std::int16_t>());
    case DW_EH_PE_udata4: return cursor.u32();
    case DW_EH_PE_sdata4: return static_cast<std::uint64_t>(cursor.read<std::int32_t>());
    default: return cursor.u64();
  }
}

std::optional<Description> read_description(const FrameSection& section, std::uint64_t offset) {
  auto entry = read_entry(section, offset);
  const auto common = entry && entry->common_offset ? read_entry(section, *entry->common_offset) : std::nullopt;
  if (!common || common->common_offset) return std::nullopt;
  Description description;
  const auto augmentation = read_common(common->content, description);
  if (!augmentation) return std::nullopt;

  Cursor& cursor = entry->content;
  const bool relative = (augmentation->address_form & 0x70) == DW_EH_PE_pcrel;
  const ElfAddress here = section.address + static_cast<std::uint64_t>(cursor.position() - section.bytes.data());
  description.start = (relative ? here : ElfAddress{}) + read_encoded(cursor, augmentation->address_form);
  description.size = read_encoded(cursor, augmentation->address_form);
  if (augmentation->has_data) cursor.skip(cursor.uleb());
  description.program = cursor.rest();
  return cursor.ok() ? std::optional{description} : std::nullopt;
}

std::optional<std::uint64_t> next_entry(const FrameSection& section, std::uint64_t offset) {
  const auto entry = read_entry(section, offset);
  if (!entry) return std::nullopt;
  return static_cast<std::uint64_t>(entry->content.position() - section.bytes.data()) + entry->content.remaining();
}

}  // namespace hodo::unwind
