#include "symbols/binary.hpp"
#include "symbols/dwarf/split_unit.hpp"
#include "symbols/dwarf/unit_list.hpp"

namespace {

using namespace hodo;
using namespace hodo::symbols;

void ask_about(const Binary& binary, ElfAddress address) {
  std::vector<SourceFrame> frames;
  binary.frames_at(address, frames);
  static_cast<void>(binary.symbol_at(address));
  if (const auto offset = binary.offset_of(address)) static_cast<void>(binary.bytes_at(*offset));
}

/// The file stands in for its own .dwo or .dwp file.
void read_as_split_file(const ElfFile& file) {
  const dwarf::Sections sections{file, false};
  const dwarf::Sections split{file, true};
  const dwarf::UnitList units{sections, nullptr};
  if (units.size() != 0) static_cast<void>(dwarf::find_split_unit(split, units[0]));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const Contents file{std::as_bytes(std::span{data, size})};
  const auto binary = Binary::parse(file);
  if (!binary) return 0;
  const auto elf = ElfFile::parse(file);
  const ElfSection* code = elf->section(".text");
  const ElfAddress start{code != nullptr ? code->address : 0};
  for (std::uint64_t offset = 0; offset < 512; offset += 9) ask_about(*binary, start + offset);
  static_cast<void>(binary->symbols_named("puts@plt"));
  static_cast<void>(binary->eh_frame());
  static_cast<void>(binary->debug_frame());
  read_as_split_file(*elf);
  Ledger ledger;
  binary->add_warnings(ledger);
  return 0;
}
