#include "symbols/dwarf/sections.hpp"

namespace hodo::symbols::dwarf {

Contents Sections::unpack(Section section) const {
  constexpr std::array names{"info",        "abbrev", "aranges", "line",     "str",     "line_str",
                             "str_offsets", "addr",   "ranges",  "rnglists", "cu_index"};
  static_assert(names.size() == static_cast<std::size_t>(Section::count));
  std::string name = names[static_cast<std::size_t>(section)];
  if (is_split_ && section != Section::cu_index) name += ".dwo";
  const auto* stored = file_.debug_section(name);
  if (stored == nullptr) return {};
  auto contents = file_.has_native_byte_order() ? file_.unpack(*stored) : std::nullopt;
  if (!contents) note_damage();
  return contents.value_or(Contents{});
}

const Abbreviations& Sections::abbreviations(std::uint64_t offset, Encoding encoding) const {
  std::unique_lock lock{mutex_};
  const auto& slot = abbreviations_[{offset, encoding}];
  lock.unlock();
  return slot.get([&] { return Abbreviations{cursor_at((*this)[Section::abbrev], offset), encoding}; });
}

}  // namespace hodo::symbols::dwarf
