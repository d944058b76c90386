#include "symbols/elf/go_table.hpp"

#include <elf.h>

#include <algorithm>
#include <array>

namespace hodo::symbols {
namespace {

constexpr std::uint32_t magic_of_go_1_18 = 0xfffffff0;
constexpr std::uint32_t magic_of_go_1_20 = 0xfffffff1;
constexpr std::uint32_t no_go_offset = UINT32_MAX;

Bytes tail_of(Bytes bytes, std::uint64_t offset) {
  return bytes.subspan(std::min<std::uint64_t>(offset, bytes.size()));
}
std::uint32_t u32_in(Bytes bytes, std::uint64_t offset) { return Cursor{tail_of(bytes, offset)}.u32(); }

}  // namespace

struct GoTable::Function {
  std::uint32_t name = 0;
  std::uint32_t file_table = 0;
  std::uint32_t line_table = 0;
  std::uint32_t unit = 0;
  std::uint32_t inline_table = 0;
  std::uint32_t inline_tree = no_go_offset;
};

std::optional<GoTable> GoTable::of(const ElfFile& file) {
  const ElfSection* section = file.section(".gopclntab");
  if (section == nullptr) section = file.section(".data.rel.ro.gopclntab");
  if (section == nullptr || !file.is_64_bit() || !file.has_native_byte_order()) return std::nullopt;
  Cursor header{section->bytes};
  const std::uint32_t magic = header.u32();
  GoTable table;
  table.is_since_1_20_ = magic == magic_of_go_1_20;
  table.instruction_step_ = header.read<std::array<std::uint8_t, 4>>()[2];
  table.function_count_ = header.u64();
  header.skip(sizeof(std::uint64_t));
  table.text_start_ = header.u64();
  for (Bytes* part : {&table.names_, &table.units_, &table.files_, &table.values_, &table.functions_})
    *part = tail_of(section->bytes, header.u64());
  const bool is_known = magic == magic_of_go_1_18 || magic == magic_of_go_1_20;
  if (!header.ok() || !is_known || table.function_count_ >= table.functions_.size() / 8) return std::nullopt;
  table.find_function_data(file, section->address);
  return table.text_start_ != 0 ? std::optional{table} : std::nullopt;
}

/// The runtime's description of the module starts with the addresses of this table and of its names. It also has the
/// start of the code, which newer tables leave out.
void GoTable::find_function_data(const ElfFile& file, std::uint64_t own_address) {
  constexpr std::size_t text_word = 22;
  const std::size_t function_data_word = is_since_1_20_ ? 40 : 38;
  const auto word_in = [](Bytes words, std::size_t index) { return Cursor{tail_of(words, 8 * index)}.u64(); };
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

std::uint64_t GoTable::start_of(std::size_t index) const { return text_start_ + u32_in(functions_, 8 * index); }

GoTable::Function GoTable::function(std::size_t index) const {
  constexpr std::uint32_t inline_table_index = 2;
  constexpr std::uint32_t inline_tree_index = 3;
  Cursor fields{tail_of(functions_, u32_in(functions_, 8 * index + 4))};
  const auto [entry, name, arguments, defer, stack_table, file_table, line_table, table_count, unit] =
      fields.read<std::array<std::uint32_t, 9>>();
  if (is_since_1_20_) fields.skip(sizeof(std::uint32_t));
  const std::uint8_t data_count = fields.read<std::array<std::uint8_t, 4>>()[3];
  const Bytes tables = fields.take(table_count, 4);
  const Bytes data = fields.take(data_count, 4);
  return {name,
          file_table,
          line_table,
          unit,
          u32_in(tables, std::uint64_t{4} * inline_table_index),
          fields.ok() && data_count > inline_tree_index ? u32_in(data, std::uint64_t{4} * inline_tree_index)
                                                        : no_go_offset};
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
  const Bytes tree = host.inline_tree != no_go_offset ? tail_of(function_data_, host.inline_tree) : Bytes{};
  const std::uint64_t call_size = is_since_1_20_ ? 16 : 20;
  const std::uint64_t name_field = is_since_1_20_ ? 4 : 12;
  std::uint64_t offset = address - start_of(index);
  for (std::size_t depth = 0; depth < deepest_inlining; ++depth) {
    const std::int32_t call = value_at(host.inline_table, offset);
    const Bytes entry = call >= 0 ? slice(tree, static_cast<std::uint64_t>(call) * call_size, call_size) : Bytes{};
    if (entry.size() != call_size) break;
    frames.push_back({string_at(names_, u32_in(entry, name_field)), line_at(host, offset)});
    offset = u32_in(entry, name_field + 4);  // An instruction that has the position of the call.
  }
  frames.push_back({string_at(names_, host.name), line_at(host, offset)});
}

}  // namespace hodo::symbols
