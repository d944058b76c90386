#include "unwind/expression.hpp"

#include <dwarf.h>

namespace hodo::unwind {
namespace {

using Word = std::uint64_t;

constexpr int max_operations = 1000;

class OperandStack {
 public:
  void push(std::optional<Word> value) {
    ok = ok && value && size_ < values_.size();
    if (ok) values_[size_++] = *value;
  }
  Word peek(std::size_t depth) {
    ok = ok && depth < size_;
    return ok ? values_[size_ - 1 - depth] : 0;
  }
  Word pop() {
    const Word top = peek(0);
    size_ -= ok ? 1 : 0;
    return top;
  }

  bool ok = true;

 private:
  std::array<Word, 32> values_{};
  std::size_t size_ = 0;
};

std::optional<Word> apply_binary(std::uint8_t operation, Word left, Word right) {
  const auto signed_left = static_cast<std::int64_t>(left);
  const auto signed_right = static_cast<std::int64_t>(right);
  switch (operation) {
    case DW_OP_plus: return left + right;
    case DW_OP_minus: return left - right;
    case DW_OP_mul: return left * right;
    case DW_OP_and: return left & right;
    case DW_OP_or: return left | right;
    case DW_OP_xor: return left ^ right;
    case DW_OP_shl: return right < 64 ? left << right : 0;
    case DW_OP_shr: return right < 64 ? left >> right : 0;
    case DW_OP_shra: return static_cast<Word>(signed_left >> std::min<Word>(right, 63));
    case DW_OP_eq: return left == right;
    case DW_OP_ne: return left != right;
    case DW_OP_lt: return signed_left < signed_right;
    case DW_OP_le: return signed_left <= signed_right;
    case DW_OP_gt: return signed_left > signed_right;
    case DW_OP_ge: return signed_left >= signed_right;
    default: return std::nullopt;
  }
}

/// Runs an operation that takes nothing off the stack. Returns false for any other.
bool push_operand(std::uint8_t operation, Cursor& code, const MachineState& state, OperandStack& stack) {
  const auto based = [&](Word number) {
    const auto base = state.get(number);
    const auto offset = static_cast<Word>(code.sleb());
    return base ? std::optional{*base + offset} : std::nullopt;
  };
  switch (operation) {
    case DW_OP_const1u: stack.push(code.u8()); break;
    case DW_OP_const2u: stack.push(code.u16()); break;
    case DW_OP_const4u: stack.push(code.u32()); break;
    case DW_OP_const1s: stack.push(static_cast<Word>(code.read<std::int8_t>())); break;
    case DW_OP_const2s: stack.push(static_cast<Word>(code.read<std::int16_t>())); break;
    case DW_OP_const4s: stack.push(static_cast<Word>(code.read<std::int32_t>())); break;
    case DW_OP_const8u:
    case DW_OP_const8s: stack.push(code.u64()); break;
    case DW_OP_constu: stack.push(code.uleb()); break;
    case DW_OP_consts: stack.push(static_cast<Word>(code.sleb())); break;
    case DW_OP_dup: stack.push(stack.peek(0)); break;
    case DW_OP_over: stack.push(stack.peek(1)); break;
    case DW_OP_pick: stack.push(stack.peek(code.u8())); break;
    case DW_OP_bregx: stack.push(based(code.uleb())); break;
    default:
      if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) {
        stack.push(Word{operation} - Word{DW_OP_lit0});
      } else if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31) {
        stack.push(based(Word{operation} - Word{DW_OP_breg0}));
      } else {
        return false;
      }
  }
  return true;
}

}  // namespace

std::optional<Word> evaluate(Bytes expression, const MachineState& state, std::optional<Word> pushed) {
  OperandStack stack;
  if (pushed) stack.push(pushed);
  Cursor code{expression};
  for (int done = 0; !code.at_end() && stack.ok; ++done) {
    if (done == max_operations) return std::nullopt;
    const std::uint8_t operation = code.u8();
    if (operation == DW_OP_nop || push_operand(operation, code, state, stack)) continue;
    const Word top = operation == DW_OP_skip ? 1 : stack.pop();
    switch (operation) {
      case DW_OP_drop: break;
      case DW_OP_deref: stack.push(state.read(top)); break;
      case DW_OP_plus_uconst: stack.push(top + code.uleb()); break;
      case DW_OP_neg: stack.push(-top); break;
      case DW_OP_not: stack.push(~top); break;
      case DW_OP_swap:
        for (const Word value : {top, stack.pop()}) stack.push(value);
        break;
      case DW_OP_skip:
      case DW_OP_bra:
        if (const auto jump = static_cast<Word>(code.read<std::int16_t>()); top != 0 && code.ok()) {
          const Word target = expression.size() - code.remaining() + jump;
          code = Cursor{expression};
          code.skip(target);
        }
        break;
      default: stack.push(apply_binary(operation, stack.pop(), top));
    }
  }
  const Word result = stack.pop();
  return stack.ok && code.ok() ? std::optional{result} : std::nullopt;
}

}  // namespace hodo::unwind
