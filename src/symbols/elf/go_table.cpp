#include "symbols/elf/go_table.hpp"

#include <elf.h>

#include <algorithm>
#include <array>

namespace hodo::symbols {
namespace {

/// In the order of the layouts.
constexpr std::array<std::uint32_t, 4> go_magics{0xfffffffb, 0xfffffffa, 0xfffffff0, 0xfffffff1};

Bytes tail_of(Bytes bytes, std::uint64_t offset) {
  return bytes.subspan(std::min<std::uint64_t>(offset, bytes.size()));
}
std::uint32_t u32_in(Bytes bytes, std::uint64_t offset) { return Cursor{tail_of(bytes, offset)}.u32(); }
std::uint64_t u64_in(Bytes bytes, std::uint64_t offset) { return Cursor{tail_of(bytes, offset)}.u64(); }

}  // namespace

struct GoTable::Function {
  std::uint32_t name = 0;
  std::uint32_t file_table = 0;
  std::uint32_t line_table = 0;
  std::uint32_t unit = 0;
  std::uint32_t inline_table = 0;
  Bytes inline_tree;
};

std::optional<GoTable> GoTable::of(const ElfFile& file) {
  const ElfSection* section = file.section(".gopclntab");
  if (section == nullptr) section = file.section(".data.rel.ro.gopclntab");
  if (section == nullptr || !file.is_64_bit() || !file.has_native_byte_order()) return std::nullopt;
  Cursor header{section->bytes};
  const auto* const magic = std::ranges::find(go_magics, header.u32());
  if (magic == go_magics.end()) return std::nullopt;
  GoTable table;
  table.layout_ = static_cast<Layout>(magic - go_magics.begin());
  table.instruction_step_ = header.read<std::array<std::uint8_t, 4>>()[2];
  table.function_count_ = header.u64();
  if (table.layout_ == Layout::go_1_2) {
    // It has no parts, and the place of its list of files follows the end of its last function.
    table.names_ = table.files_ = table.values_ = table.functions_ = section->bytes;
    table.list_ = header.rest();
    table.units_ = tail_of(section->bytes, u32_in(table.list_, 16 * table.function_count_ + 8));
  } else {
    header.skip(sizeof(std::uint64_t));
    if (table.layout_ >= Layout::go_1_18) table.text_start_ = header.u64();
    for (Bytes* part : {&table.names_, &table.units_, &table.files_, &table.values_, &table.functions_})
      *part = tail_of(section->bytes, header.u64());
    table.list_ = table.functions_;
  }
  if (!header.ok() || table.function_count_ >= table.list_.size() / (2 * table.word_size())) return std::nullopt;
  if (table.layout_ >= Layout::go_1_18) {
    table.find_function_data(file, section->address);
  } else if (const ElfSection* constants = file.section(".rodata")) {
    table.function_data_ = constants->bytes;
    table.function_data_base_ = constants->address;
  }
  return table.start_of(0) != 0 ? std::optional{table} : std::nullopt;
}

/// The runtime's description of the module starts with the addresses of this table and of its names. It also has the
/// start of the code, which newer tables leave out.
void GoTable::find_function_data(const ElfFile& file, std::uint64_t own_address) {
  constexpr std::size_t text_word = 22;
  const std::size_t function_data_word = layout_ == Layout::go_1_20 ? 40 : 38;
  const auto word_in = [](Bytes words, std::size_t index) { return u64_in(words, 8 * index); };
  for (const char* name : {".go.module", ".noptrdata", ".data"}) {
    const ElfSection* section = file.section(name);
    for (Bytes rest = section != nullptr ? section->bytes : Bytes{}; rest.size() > 8 * function_data_word;
         rest = rest.subspan(8)) {
      if (word_in(rest, 0) != own_address || word_in(rest, 1) - own_address > 4096) continue;
      if (text_start_ == 0) text_start_ = word_in(rest, text_word);
      const std::uint64_t address = word_in(rest, function_data_word);
      for (const ElfSection& holder : file.sections()) {
        if ((holder.flags & SHF_ALLOC) != 0 && holder.contains(address))
          function_data_ = tail_of(holder.bytes, address - holder.address);
      }
      return;
    }
  }
}

std::uint64_t GoTable::listed(std::size_t word) const {
  return word_size() == 8 ? u64_in(list_, 8 * word) : u32_in(list_, 4 * word);
}

std::uint64_t GoTable::start_of(std::size_t index) const { return text_start_ + listed(2 * index); }

GoTable::Function GoTable::function(std::size_t index) const {
  constexpr std::uint32_t inline_table_index = 2;
  constexpr std::uint32_t inline_tree_index = 3;
  const Bytes description = tail_of(functions_, listed(2 * index + 1));
  Cursor fields{description};
  fields.skip(word_size());
  const auto [name, arguments, defer, stack_table, file_table, line_table, table_count] =
      fields.read<std::array<std::uint32_t, 7>>();
  // The releases with the first layout differ in how they describe inlining, and nothing here tells them apart.
  if (layout_ == Layout::go_1_2) return {name, file_table, line_table};
  Function function{name, file_table, line_table, fields.u32()};
  if (layout_ == Layout::go_1_20) fields.skip(sizeof(std::uint32_t));
  const std::uint8_t data_count = fields.read<std::array<std::uint8_t, 4>>()[3];
  function.inline_table = u32_in(fields.take(table_count, 4), std::uint64_t{4} * inline_table_index);
  fields.skip(static_cast<std::size_t>(fields.position() - description.data()) % word_size());
  const Bytes data = tail_of(fields.take(data_count, word_size()), word_size() * inline_tree_index);
  if (!data.empty()) {
    function.inline_tree =
        tail_of(function_data_, (word_size() == 8 ? u64_in(data, 0) : u32_in(data, 0)) - function_data_base_);
  }
  return function;
}

std::int32_t GoTable::value_at(std::uint32_t table, std::uint64_t offset) const {
  Cursor steps{table != 0 ? tail_of(values_, table) : Bytes{}};
  std::uint32_t value = UINT32_MAX;
  for (std::uint64_t reached = 0; !steps.at_end();) {
    const auto zigzag = static_cast<std::uint32_t>(steps.uleb());
    if (!steps.ok() || (zigzag == 0 && reached != 0)) break;
    value += (zigzag & 1) != 0 ? ~(zigzag >> 1) : zigzag >> 1;
    if ((reached += steps.uleb() * instruction_step_) > offset) return static_cast<std::int32_t>(value);
  }
  return -1;
}

SourceLine GoTable::line_at(const Function& function, std::uint64_t offset) const {
  const std::int32_t file = value_at(function.file_table, offset);
  const std::int32_t line = value_at(function.line_table, offset);
  if (file < 0 || line < 0) return {};
  return {string_at(files_, u32_in(units_, 4 * (std::uint64_t{function.unit} + static_cast<std::uint64_t>(file)))),
          static_cast<std::uint32_t>(line)};
}

void GoTable::add_symbols(std::vector<SymbolTable::Entry>& entries) const {
  for (std::size_t index = 0; index < function_count_; ++index) {
    const std::string_view name = string_at(names_, function(index).name);
    if (!name.empty() && start_of(index) < start_of(index + 1))
      entries.push_back({{start_of(index), start_of(index + 1) - start_of(index), name}});
  }
}

void GoTable::add_frames(std::uint64_t address, std::vector<SourceFrame>& frames) const {
  constexpr std::size_t deepest_inlining = 256;
  if (address < start_of(0) || address >= start_of(function_count_)) return;
  std::size_t index = 0;
  for (std::size_t end = function_count_; index + 1 < end;) {
    const std::size_t middle = (index + end) / 2;
    (start_of(middle) <= address ? index : end) = middle;
  }
  const Function host = function(index);
  const std::uint64_t call_size = layout_ == Layout::go_1_20 ? 16 : 20;
  const std::uint64_t name_field = layout_ == Layout::go_1_20 ? 4 : 12;
  std::uint64_t offset = address - start_of(index);
  for (std::size_t depth = 0; depth < deepest_inlining; ++depth) {
    const std::int32_t call = value_at(host.inline_table, offset);
    const Bytes entry =
        call >= 0 ? slice(host.inline_tree, static_cast<std::uint64_t>(call) * call_size, call_size) : Bytes{};
    if (entry.size() != call_size) break;
    frames.push_back({string_at(names_, u32_in(entry, name_field)), line_at(host, offset)});
    offset = u32_in(entry, name_field + 4);  // An instruction that has the position of the call.
  }
  frames.push_back({string_at(names_, host.name), line_at(host, offset)});
}

}  // namespace hodo::symbols
