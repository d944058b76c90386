#include "symbols/dwarf/line_table.hpp"

#include <algorithm>

namespace hodo::symbols::dwarf {
namespace {

struct PathEntry {
  std::string_view path;
  std::uint64_t folder = 0;
};

struct PathTables {
  std::vector<PathEntry> folders;
  std::vector<PathEntry> files;
};

/// Before version 5 both lists count from 1, and folder 0 is the compiler's.
PathTables read_version_4_paths(Cursor& header, std::string_view compiler_folder) {
  PathTables tables{{{compiler_folder}}, {{}}};
  for (auto path = header.c_string(); !path.empty(); path = header.c_string()) tables.folders.push_back({path});
  for (auto path = header.c_string(); !path.empty(); path = header.c_string()) {
    tables.files.push_back({path, header.uleb()});
    header.uleb();  // Its time and its size.
    header.uleb();
  }
  return tables;
}

std::vector<PathEntry> read_version_5_list(Cursor& header, const Unit& unit, Encoding encoding) {
  std::vector<AttributeSpec> columns(header.u8());
  for (auto& column : columns)
    column = {static_cast<std::uint32_t>(header.uleb()), static_cast<std::uint32_t>(header.uleb())};
  const auto count = header.uleb();
  if (count > header.remaining()) header.fail();
  std::vector<PathEntry> entries(header.ok() ? count : 0);
  for (auto& entry : entries) {
    for (const auto& column : columns) {
      const auto value = read_value(header, column.form, encoding);
      if (column.name == DW_LNCT_path) entry.path = unit.string(value);
      if (column.name == DW_LNCT_directory_index) entry.folder = value.number;
    }
  }
  return entries;
}

std::string whole_path(const PathEntry& file, const std::vector<PathEntry>& folders, std::string_view compiler_folder) {
  constexpr std::size_t longest_path = 4096;
  if (file.path.empty()) return {};
  std::string path;
  const auto folder = file.folder < folders.size() ? folders[file.folder].path : std::string_view{};
  for (const auto part : {file.folder != 0 ? compiler_folder : std::string_view{}, folder, file.path}) {
    if (part.starts_with('/')) path.clear();
    if (!path.empty() && !path.ends_with('/')) path += '/';
    path += part.substr(0, longest_path);
  }
  return path;
}

}  // namespace

/// Runs the state machine that encodes the table.
class LineTable::Program {
 public:
  Program(LineTable& table, std::uint64_t code_start) : table_{table}, code_start_{code_start} {}

  /// Whether it was all sound.
  bool run(const Unit& unit) {
    auto section = cursor_at(unit.sections()[Section::line], unit.root().line_table.number);
    auto encoding = unit.header().encoding;
    code_ = take_unit(section, encoding);
    encoding.version = code_.u16();
    if (encoding.version >= 5) code_.skip(2);  // The sizes of an address and a segment.
    if (!read_header(Cursor{code_.take(read_sized(code_, encoding.offset_size))}, unit, encoding)) return false;
    table_.rows_.reserve(code_.remaining() / 8);
    while (!code_.at_end()) step();
    table_.rows_.resize(first_row_);
    return code_.ok();
  }

 private:
  static constexpr Row initial_row{0, 1, 1};

  bool read_header(Cursor header, const Unit& unit, Encoding encoding) {
    instruction_size_ = header.u8();
    header.skip(encoding.version >= 4 ? 2 : 1);  // Operations per instruction, and whether rows start statements.
    line_base_ = header.read<std::int8_t>();     // NOLINT(bugprone-signed-char-misuse): the field is signed.
    line_range_ = header.u8();
    first_special_ = header.u8();
    operand_counts_ = header.take(first_special_ - 1U);
    const auto compiler_folder = unit.string(unit.root().folder);
    const auto paths = encoding.version >= 5 ? PathTables{read_version_5_list(header, unit, encoding),
                                                          read_version_5_list(header, unit, encoding)}
                                             : read_version_4_paths(header, compiler_folder);
    if (!header.ok() || line_range_ == 0 || encoding.version < 2 || encoding.version > 5) return false;
    table_.files_.reserve(paths.files.size());
    for (const auto& file : paths.files) table_.files_.push_back(whole_path(file, paths.folders, compiler_folder));
    return true;
  }

  void step() {
    const unsigned opcode = code_.u8();
    if (opcode >= first_special_) {
      const auto special = opcode - first_special_;
      advance(special / line_range_);
      row_.line += static_cast<std::uint32_t>(line_base_) + special % line_range_;
      return add_row();
    }
    switch (opcode) {
      case 0: return extended_step();
      case DW_LNS_copy: return add_row();
      case DW_LNS_advance_pc: return advance(code_.uleb());
      case DW_LNS_const_add_pc: return advance((255 - first_special_) / line_range_);
      case DW_LNS_fixed_advance_pc: row_.address += code_.u16(); return;
      case DW_LNS_advance_line: row_.line += static_cast<std::uint32_t>(code_.sleb()); return;
      case DW_LNS_set_file: row_.file = static_cast<std::uint32_t>(code_.uleb()); return;
      default:
        for (auto count = std::to_integer<unsigned>(operand_counts_[opcode - 1]); count > 0; --count) code_.uleb();
    }
  }

  void extended_step() {
    Cursor operation{code_.take(code_.uleb())};
    const auto opcode = operation.u8();
    if (opcode == DW_LNE_set_address) row_.address = read_sized(operation, operation.remaining());
    if (opcode == DW_LNE_end_sequence) end_sequence();
  }

  void advance(std::uint64_t instructions) { row_.address += instructions * instruction_size_; }

  /// Of the rows for one address only the last counts, and a row that changes no line is not kept.
  void add_row() {
    auto& rows = table_.rows_;
    if (rows.size() > first_row_ && rows.back().address == row_.address) rows.pop_back();
    if (rows.size() == first_row_ || rows.back().line != row_.line || rows.back().file != row_.file)
      rows.push_back(row_);
  }

  void end_sequence() {
    auto& rows = table_.rows_;
    if (rows.size() > first_row_ && rows[first_row_].address >= code_start_ &&
        rows[first_row_].address < row_.address) {
      table_.sequences_.push_back({{rows[first_row_].address, row_.address}, first_row_, rows.size()});
      first_row_ = rows.size();
    }
    rows.resize(first_row_);
    row_ = initial_row;
  }

  LineTable& table_;
  std::uint64_t code_start_;
  Cursor code_;
  unsigned instruction_size_ = 1;
  int line_base_ = 0;
  unsigned line_range_ = 0;
  unsigned first_special_ = 0;
  Bytes operand_counts_;
  Row row_ = initial_row;
  std::size_t first_row_ = 0;
};

LineTable::LineTable(const Unit& unit, std::uint64_t code_start) {
  if (!unit.root().line_table) return;
  if (!Program{*this, code_start}.run(unit)) unit.sections().note_damage();
  std::stable_sort(sequences_.begin(), sequences_.end(),
                   [](const Sequence& left, const Sequence& right) { return left.range.high < right.range.high; });
}

SourceLine LineTable::at(std::uint64_t address) const {
  const auto sequence = std::partition_point(sequences_.begin(), sequences_.end(),
                                             [&](const Sequence& one) { return one.range.high <= address; });
  if (sequence == sequences_.end() || address < sequence->range.low) return {};
  const auto* after = std::partition_point(rows_.data() + sequence->first_row + 1, rows_.data() + sequence->end_row,
                                           [&](const Row& row) { return row.address <= address; });
  return {file(after[-1].file), after[-1].line};
}

}  // namespace hodo::symbols::dwarf
