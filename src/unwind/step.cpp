#include "unwind/step.hpp"

#include <algorithm>

#include "unwind/expression.hpp"

namespace hodo::unwind {
namespace {

/// DWARF's number for each of perf's x86-64 registers: ax, bx, cx, dx, si, di, bp, sp and ip; the flags and six
/// segments, which we do not follow; and r8 to r15. On arm64 the two agree.
unsigned x86_dwarf_number(unsigned perf_number) {
  static constexpr std::uint8_t first_nine[] = {0, 3, 2, 1, 4, 5, 6, 7, 16};
  if (perf_number < std::size(first_nine)) return first_nine[perf_number];
  return perf_number >= 16 && perf_number < 24 ? perf_number - 8 : register_count;
}

/// arm64 may sign a return address in the bits above these.
constexpr std::uint64_t arm64_address_mask = (1ULL << 48) - 1;

}  // namespace

std::optional<Arch> arch_named(std::string_view name) {
#if defined(__aarch64__)
  if (name.empty()) return Arch::arm64;
#endif
  if (name == "x86_64" || name.empty()) return Arch::x86_64;
  if (name == "aarch64" || name == "arm64") return Arch::arm64;
  return std::nullopt;
}

CallBefore call_before(Arch arch, Bytes code) {
  if (code.size() != 8) return {};
  const auto last_word = load<std::int32_t>(&code[4]);
  if (arch == Arch::arm64) {
    const auto bits = static_cast<std::uint32_t>(last_word);
    if (bits >> 26 == 0x25)
      return {static_cast<std::uint64_t>(std::int64_t{static_cast<std::int32_t>(bits << 6) >> 4} - 4)};
    return {.is_indirect = (bits & 0xfffffc1f) == 0xd63f0000};
  }
  if (code[3] == std::byte{0xe8}) return {static_cast<std::uint64_t>(std::int64_t{last_word})};
  // FF /2, in each of its lengths.
  for (const std::size_t length : {2U, 3U, 4U, 6U, 7U}) {
    if (code[8 - length] == std::byte{0xff} && (code[9 - length] & std::byte{0x38}) == std::byte{0x10})
      return {.is_indirect = true};
  }
  return {};
}

Walk::Walk(Arch arch, std::uint64_t perf_mask, Bytes registers, Bytes stack)
    : arch_{arch},
      pc_{arch == Arch::x86_64 ? 16U : 32U},
      sp_{arch == Arch::x86_64 ? 7U : 31U},
      fp_{arch == Arch::x86_64 ? 6U : 29U} {
  Cursor values{registers};
  for (; perf_mask != 0; perf_mask &= perf_mask - 1) {
    auto number = static_cast<unsigned>(__builtin_ctzll(perf_mask));
    if (arch == Arch::x86_64) number = x86_dwarf_number(number);
    const std::uint64_t value = values.u64();
    if (number < register_count) state_.set(number, value);
  }
  state_.stack_start = state_.values[sp_];
  state_.stack = stack;
  // Each step needs the one before it, so without this the copy would come from memory a line at a time.
  for (std::size_t offset = 0; offset < std::min<std::size_t>(stack.size(), 8 << 10); offset += 64)
    __builtin_prefetch(stack.data() + offset);
  began_without_frame_pointer_ = !state_.get(fp_);
}

[[gnu::always_inline]] inline std::optional<std::uint64_t> Walk::value_of(const Recipe& recipe,
                                                                          std::uint64_t cfa) const {
  const auto offset = static_cast<std::uint64_t>(recipe.offset);
  switch (recipe.kind) {
    case Recipe::Kind::at_offset:
      // An epilogue has already popped what its rule still places below the stack pointer.
      return cfa + offset < state_.stack_start ? state_.get(recipe.target) : state_.read(cfa + offset);
    case Recipe::Kind::is_offset: return cfa + offset;
    case Recipe::Kind::from_register:
      if (const auto base = state_.get(recipe.source)) return *base + offset;
      return std::nullopt;
    case Recipe::Kind::at_expression:
      if (const auto address = evaluate(recipe.expression, state_, cfa)) return state_.read(*address);
      return std::nullopt;
    case Recipe::Kind::is_expression: return evaluate(recipe.expression, state_, cfa);
    default: return std::nullopt;
  }
}

Step Walk::step(const Rule& rule) {
  if (rule.kind == Rule::Kind::outermost) return Step::outermost;
  if (rule.kind == Rule::Kind::signal && arch_ == Arch::arm64) return leave_arm64_signal_frame();
  const bool by_expression = rule.cfa.kind == Recipe::Kind::is_expression;
  const auto cfa = by_expression ? evaluate(rule.cfa.expression, state_, std::nullopt) : value_of(rule.cfa, 0);
  if (!cfa) return by_expression || rule.cfa.kind == Recipe::Kind::from_register ? Step::past_copy : Step::failed;

  // Every recipe reads the callee's registers, so none is set until all are known.
  std::array<std::uint64_t, register_count> found;  // NOLINT(*-member-init): clearing it would double a step's time.
  std::uint64_t unknown = 0;
  for (std::size_t i = 0; i < rule.registers.size(); ++i) {
    // Nearly all lie in the copy, and for those the general way is several times slower.
    const Recipe& recipe = rule.registers[i];
    const Bytes saved = slice(state_.stack, *cfa + static_cast<std::uint64_t>(recipe.offset) - state_.stack_start, 8);
    if (recipe.kind == Recipe::Kind::at_offset && !saved.empty()) [[likely]] {
      found[i] = load<std::uint64_t>(saved.data());
    } else {
      const auto value = value_of(recipe, *cfa);
      found[i] = value.value_or(0);
      unknown |= std::uint64_t{!value} << recipe.target;
    }
  }
  const std::uint64_t callee_sp = state_.values[sp_];
  const std::uint64_t callee_pc = state_.values[pc_];
  state_.set(sp_, cfa);
  for (std::size_t i = 0; i < rule.registers.size(); ++i) state_.set(rule.registers[i].target, found[i]);
  state_.known &= ~unknown;

  const auto return_address = state_.get(rule.return_register);
  if (!return_address) return Step::past_copy;
  if (rule.kind == Rule::Kind::signal) {
    constexpr std::uint64_t largest_signal_frame = 16 << 10;
    has_left_stack_ |= state_.values[sp_] - callee_sp > largest_signal_frame;
    return arrive(*return_address, state_.values[sp_], Step::interrupted);
  }
  if (*cfa < callee_sp || (*cfa == callee_sp && *return_address == callee_pc)) return Step::failed;
  return arrive(*return_address, state_.values[sp_], Step::called);
}

Step Walk::follow_frame_pointer() {
  const auto frame = state_.get(fp_);
  if (frame == 0U) return Step::outermost;
  if (!frame || *frame < state_.values[sp_] || *frame % 8 != 0) return Step::failed;
  const auto return_address = state_.read(*frame + 8);
  if (!return_address) return Step::past_copy;
  state_.known = 0;
  state_.set(fp_, state_.read(*frame));
  return arrive(*return_address, *frame + 16, Step::called);
}

Step Walk::leave_plt_entry(std::uint64_t offset) {
  constexpr unsigned arm64_link_register = 30;
  if (arch_ == Arch::arm64) return arrive(state_.values[arm64_link_register], state_.values[sp_], Step::called);
  constexpr std::uint64_t after_lazy_push = 11;
  const std::uint64_t slot = state_.values[sp_] + (offset >= after_lazy_push ? 8 : 0);
  const auto return_address = state_.read(slot);
  return return_address ? arrive(*return_address, slot + 8, Step::called) : Step::past_copy;
}

Step Walk::leave_python_trampoline(bool is_in_call) {
  // It has moved the stack by one word, which in newer versions is the saved frame pointer.
  const std::uint64_t sp = state_.values[sp_];
  if (state_.get(fp_) == sp) return follow_frame_pointer();
  const auto at_top = state_.read(sp);
  const auto below = state_.read(sp + 8);
  const bool has_moved = is_in_call || sp % 16 == 0;
  const auto return_address = has_moved ? below : at_top;
  return return_address ? arrive(*return_address, sp + (has_moved ? 16 : 8), Step::called) : Step::past_copy;
}

Step Walk::leave_arm64_signal_frame() {
  // struct rt_sigframe: siginfo, the ucontext up to its mcontext, the fault address, and then x0-x30, sp and pc.
  const std::uint64_t registers = state_.values[sp_] + 128 + 176 + 8;
  for (unsigned number = 0; number < register_count; ++number) state_.set(number, state_.read(registers + 8 * number));
  return state_.get(pc_) ? arrive(state_.values[pc_], state_.values[sp_], Step::interrupted) : Step::past_copy;
}

Step Walk::arrive(std::uint64_t pc, std::uint64_t sp, Step kind) {
  state_.set(pc_, arch_ == Arch::arm64 ? pc & arm64_address_mask : pc);
  state_.set(sp_, sp);
  return pc == 0 ? Step::outermost : kind;
}

}  // namespace hodo::unwind
