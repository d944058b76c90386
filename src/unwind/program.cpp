#include "unwind/program.hpp"

#include <dwarf.h>

#include <array>

namespace hodo::unwind {
namespace {

using RecipeKind = Recipe::Kind;

constexpr std::size_t max_remembered_rows = 32;

class Interpreter {
 public:
  Interpreter(const Description& description, ElfAddress address)
      : description_{description}, distance_{address - description.start} {}

  Rule run() {
    bool ok = execute(Cursor{description_.initial_program});
    initial_ = row_;
    ok = ok && execute(Cursor{description_.program});
    if (!ok || description_.return_register >= register_count) return {Rule::Kind::invalid};
    if (row_.registers[description_.return_register].kind == RecipeKind::undefined) return {Rule::Kind::outermost};
    Rule rule{description_.is_signal_frame ? Rule::Kind::signal : Rule::Kind::call,
              static_cast<std::uint8_t>(description_.return_register), row_.cfa};
    for (std::uint8_t number = 0; number < register_count; ++number) {
      if (row_.registers[number].kind == RecipeKind::unchanged) continue;
      rule.registers.push_back(row_.registers[number]);
      rule.registers.back().target = number;
    }
    return rule;
  }

 private:
  struct Row {
    Recipe cfa;
    std::array<Recipe, register_count + 1> registers;  ///< The last stands for all that we do not follow.
  };

  static std::uint8_t followed(std::uint64_t number) {
    return static_cast<std::uint8_t>(std::min<std::uint64_t>(number, register_count));
  }
  [[nodiscard]] std::int64_t scaled(std::uint64_t value) const {
    return static_cast<std::int64_t>(value * static_cast<std::uint64_t>(description_.data_factor));
  }
  std::int64_t scaled_signed(Cursor& cursor) const { return scaled(static_cast<std::uint64_t>(cursor.sleb())); }

  bool execute(Cursor cursor) {
    while (!cursor.at_end() && location_ <= distance_) {
      const std::uint8_t code = cursor.u8();
      const std::uint8_t operand = code & 0x3F;
      switch (code & 0xC0) {
        case DW_CFA_advance_loc: location_ += operand * description_.code_factor; break;
        case DW_CFA_offset:
          row_.registers[followed(operand)] = {RecipeKind::at_offset, 0, 0, scaled(cursor.uleb())};
          break;
        case DW_CFA_restore: row_.registers[followed(operand)] = initial_.registers[followed(operand)]; break;
        default:
          if (!execute_on_row(code, cursor) && !execute_on_cfa(code, cursor) && !execute_on_register(code, cursor)) {
            return false;
          }
      }
    }
    return cursor.ok();
  }

  // Each of these three returns whether the instruction is one of its own.
  bool execute_on_row(std::uint8_t code, Cursor& cursor) {
    switch (code) {
      case DW_CFA_nop:
      case DW_CFA_AARCH64_negate_ra_state: return true;  // Signatures are stripped from every return address.
      case DW_CFA_GNU_args_size: cursor.uleb(); return true;
      case DW_CFA_advance_loc1: location_ += cursor.u8() * description_.code_factor; return true;
      case DW_CFA_advance_loc2: location_ += cursor.u16() * description_.code_factor; return true;
      case DW_CFA_advance_loc4: location_ += cursor.u32() * description_.code_factor; return true;
      case DW_CFA_remember_state:
        remembered_.push_back(row_);
        if (remembered_.size() > max_remembered_rows) cursor.fail();
        return true;
      case DW_CFA_restore_state:
        if (remembered_.empty()) {
          cursor.fail();
        } else {
          row_ = remembered_.back();
          remembered_.pop_back();
        }
        return true;
      default: return false;
    }
  }

  bool execute_on_cfa(std::uint8_t code, Cursor& cursor) {
    Recipe& cfa = row_.cfa;
    switch (code) {
      case DW_CFA_def_cfa:
        cfa = {RecipeKind::from_register, 0, followed(cursor.uleb()), static_cast<std::int64_t>(cursor.uleb())};
        return true;
      case DW_CFA_def_cfa_sf:
        cfa = {RecipeKind::from_register, 0, followed(cursor.uleb()), scaled_signed(cursor)};
        return true;
      case DW_CFA_def_cfa_register:
        cfa = {RecipeKind::from_register, 0, followed(cursor.uleb()), cfa.offset};
        return true;
      case DW_CFA_def_cfa_offset: cfa.offset = static_cast<std::int64_t>(cursor.uleb()); return true;
      case DW_CFA_def_cfa_offset_sf: cfa.offset = scaled_signed(cursor); return true;
      case DW_CFA_def_cfa_expression:
        cfa.kind = RecipeKind::is_expression;
        cfa.expression = cursor.take(cursor.uleb());
        return true;
      default: return false;
    }
  }

  bool execute_on_register(std::uint8_t code, Cursor& cursor) {
    const std::uint8_t number = followed(cursor.uleb());
    Recipe& recipe = row_.registers[number];
    switch (code) {
      case DW_CFA_offset_extended: recipe = {RecipeKind::at_offset, 0, 0, scaled(cursor.uleb())}; return true;
      case DW_CFA_offset_extended_sf: recipe = {RecipeKind::at_offset, 0, 0, scaled_signed(cursor)}; return true;
      case DW_CFA_GNU_negative_offset_extended:
        recipe = {RecipeKind::at_offset, 0, 0, scaled(-cursor.uleb())};
        return true;
      case DW_CFA_val_offset: recipe = {RecipeKind::is_offset, 0, 0, scaled(cursor.uleb())}; return true;
      case DW_CFA_val_offset_sf: recipe = {RecipeKind::is_offset, 0, 0, scaled_signed(cursor)}; return true;
      case DW_CFA_restore_extended: recipe = initial_.registers[number]; return true;
      case DW_CFA_undefined: recipe = {RecipeKind::undefined}; return true;
      case DW_CFA_same_value: recipe = {}; return true;
      case DW_CFA_register: recipe = {RecipeKind::from_register, 0, followed(cursor.uleb())}; return true;
      case DW_CFA_expression: recipe = {RecipeKind::at_expression, 0, 0, 0, cursor.take(cursor.uleb())}; return true;
      case DW_CFA_val_expression:
        recipe = {RecipeKind::is_expression, 0, 0, 0, cursor.take(cursor.uleb())};
        return true;
      default: return false;
    }
  }

  const Description& description_;
  std::uint64_t distance_;
  std::uint64_t location_ = 0;
  Row row_;
  Row initial_;
  std::vector<Row> remembered_;
};

}  // namespace

Rule run_program(const Description& description, ElfAddress address) { return Interpreter{description, address}.run(); }

}  // namespace hodo::unwind
