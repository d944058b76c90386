#include "probes/sites.hpp"
#include "symbols/elf/elf_file.hpp"

namespace hodo::probes {

std::vector<SdtProbe> parse_sdt_notes(Bytes notes, ElfAddress base) {
  constexpr std::uint32_t probe_note = 3;
  const auto padded = [](std::uint64_t size) { return (size + 3) / 4 * 4; };
  std::vector<SdtProbe> probes;
  for (Cursor cursor{notes}; !cursor.at_end();) {
    const auto [name_size, size, type] = cursor.read<std::array<std::uint32_t, 3>>();
    const auto owner = text_before_nul(cursor.take(padded(name_size)));
    Cursor note{cursor.take(padded(size))};
    const auto [address, linked_base, semaphore] = note.read<std::array<std::uint64_t, 3>>();
    // Prelinking moves the code and leaves the notes as they were.
    const std::uint64_t shift = raw(base) != 0 ? raw(base) - linked_base : 0;
    const SdtProbe probe{note.c_string(), note.c_string(), ElfAddress{address + shift},
                         ElfAddress{semaphore != 0 ? semaphore + shift : 0}};
    if (note.ok() && type == probe_note && owner == "stapsdt") probes.push_back(probe);
  }
  return probes;
}

std::vector<SdtProbe> sdt_probes(const Image& image) {
  const symbols::ElfSection* notes = image.binary->elf().section(".note.stapsdt");
  const symbols::ElfSection* base = image.binary->elf().section(".stapsdt.base");
  if (notes == nullptr || !image.binary->is_64_bit()) return {};
  return parse_sdt_notes(notes->bytes, ElfAddress{base != nullptr ? base->address : 0});
}

}  // namespace hodo::probes
