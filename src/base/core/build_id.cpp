#include "base/core/build_id.hpp"

#include <elf.h>

#include <algorithm>

#include "base/core/text_buffer.hpp"

namespace hodo {
namespace {

template <class FileHeader, class SegmentHeader>
BuildId search_note_segments(Bytes file) {
  const auto header = Cursor{file}.read<FileHeader>();
  Cursor segments{slice(file, header.e_phoff, header.e_phnum * sizeof(SegmentHeader))};
  while (!segments.at_end()) {
    const auto segment = segments.read<SegmentHeader>();
    if (segment.p_type != PT_NOTE) continue;
    if (const auto id = BuildId::from_notes(slice(file, segment.p_offset, segment.p_filesz)); !id.empty()) return id;
  }
  return {};
}

}  // namespace

BuildId::BuildId(Bytes bytes) : size_{static_cast<std::uint8_t>(std::min(bytes.size(), max_size))} {
  std::copy_n(bytes.begin(), size_, bytes_.begin());
}

BuildId BuildId::from_notes(Bytes notes) {
  for (Cursor cursor{notes}; !cursor.at_end();) {
    const auto note = cursor.read<Elf32_Nhdr>();
    const auto name = text_before_nul(cursor.take(note.n_namesz));
    cursor.skip(-note.n_namesz % 4);
    const auto content = cursor.take(note.n_descsz);
    if (cursor.ok() && note.n_type == NT_GNU_BUILD_ID && name == "GNU") return BuildId{content};
    cursor.skip(-note.n_descsz % 4);
  }
  return {};
}

BuildId BuildId::from_elf(Bytes file) {
  if (file.size() < EI_NIDENT || !as_text(file).starts_with(ELFMAG)) return {};
  return file[EI_CLASS] == std::byte{ELFCLASS64} ? search_note_segments<Elf64_Ehdr, Elf64_Phdr>(file)
                                                 : search_note_segments<Elf32_Ehdr, Elf32_Phdr>(file);
}

std::string BuildId::hex() const {
  TextBuffer text;
  for (const auto byte : bytes()) text.hex(std::to_integer<unsigned>(byte), 2, '0');
  return std::string{text.view()};
}

}  // namespace hodo
