#include <dwarf.h>

#include "support/support.hpp"
#include "unwind/expression.hpp"
#include "unwind/frame_table.hpp"
#include "unwind/step.hpp"

namespace hodo::unwind {
namespace {

using Code = std::vector<std::uint8_t>;
using Words = std::vector<std::uint64_t>;

template <class T>
Bytes bytes_in(const std::vector<T>& values) {
  return std::as_bytes(std::span{values});
}

Code with_length(Code entry) {
  entry.insert(entry.begin(), {static_cast<std::uint8_t>(entry.size()), 0, 0, 0});
  return entry;
}

/// A .debug_frame for one function at 0x1000, of 0x100 bytes, with a code factor of 1 and a data factor of -8.
Code debug_frame(std::uint8_t return_register, const Code& initial, const Code& program) {
  Code common{0xff, 0xff, 0xff, 0xff, 1, 0, 1, 0x78, return_register};
  common.insert(common.end(), initial.begin(), initial.end());
  Code description{0, 0, 0, 0, 0, 0x10, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0};
  description.insert(description.end(), program.begin(), program.end());
  Code section = with_length(common);
  for (const auto byte : with_length(description)) section.push_back(byte);
  return section;
}

Rule rule_in(const Code& section, std::uint64_t address) {
  return FrameTable{{.debug_frame = [&] { return bytes_in(section); }}}.rule_at(ElfAddress{address});
}

Code x86_function(const Code& program) {
  return debug_frame(16, {DW_CFA_def_cfa, 7, 8, DW_CFA_offset | 16, 1}, program);
}

constexpr std::uint64_t x86_bp_sp_ip = 0b111 << 6;
constexpr std::uint64_t arm64_fp_lr_sp_pc = 0b1111ULL << 29;

TEST(Unwind, FollowsAnX86FunctionThroughItsPrologueAndEpilogue) {
  const Code section =
      x86_function({DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 16, DW_CFA_offset | 6, 2, DW_CFA_advance_loc | 3,
                    DW_CFA_def_cfa_register, 6, DW_CFA_advance_loc | 16, DW_CFA_remember_state, DW_CFA_def_cfa, 7, 8,
                    DW_CFA_advance_loc | 1, DW_CFA_restore_state});
  const Words stack{0xA0, 0xA1, 0xA2, 0xA3};
  for (const auto& [pc, caller] :
       {std::pair{0x1000U, 0xA0U}, {0x1001U, 0xA1U}, {0x1004U, 0xA3U}, {0x1014U, 0xA0U}, {0x1015U, 0xA3U}}) {
    const Words registers{0x7010, 0x7000, pc};
    Walk walk{Arch::x86_64, x86_bp_sp_ip, bytes_in(registers), bytes_in(stack)};
    EXPECT_EQ(walk.step(rule_in(section, pc)), Step::called);
    EXPECT_EQ(raw(walk.pc()), caller) << pc;
  }
  EXPECT_EQ(rule_in(section, 0x1100).kind, Rule::Kind::missing);
}

TEST(Unwind, SaysWhyAWalkEnds) {
  const Words registers{0, 0x7000, 0x1000};
  const Words stack{0xA0};
  const auto step_with = [&](const Code& program) {
    const Code section = x86_function(program);
    return Walk{Arch::x86_64, x86_bp_sp_ip, bytes_in(registers), bytes_in(stack)}.step(rule_in(section, 0x1000));
  };
  EXPECT_EQ(step_with({DW_CFA_def_cfa_offset, 64}), Step::past_copy);
  EXPECT_EQ(step_with({DW_CFA_undefined, 16}), Step::outermost);
  EXPECT_EQ(step_with({DW_CFA_restore_state}), Step::failed);
  EXPECT_EQ(step_with({DW_CFA_def_cfa_offset, 0}), Step::failed);
}

TEST(Unwind, OnArm64TheLinkRegisterServesUntilItIsSavedAndSignaturesAreStripped) {
  const Code section = debug_frame(30, {DW_CFA_def_cfa, 31, 0},
                                   {DW_CFA_AARCH64_negate_ra_state, DW_CFA_advance_loc | 4, DW_CFA_def_cfa_offset, 16,
                                    DW_CFA_offset | 29, 2, DW_CFA_offset | 30, 1});
  const Words registers{0, 0x1008, 0x7000, 0x1000};
  const Words stack{0x7010, 0x003f'0000'0000'2222, 0, 0x3333};
  Walk walk{Arch::arm64, arm64_fp_lr_sp_pc, bytes_in(registers), bytes_in(stack)};
  ASSERT_EQ(walk.step(rule_in(section, 0x1000)), Step::called);
  EXPECT_EQ(raw(walk.pc()), 0x1008U);
  ASSERT_EQ(walk.step(rule_in(section, 0x1007)), Step::called);
  EXPECT_EQ(raw(walk.pc()), 0x2222U);
  ASSERT_EQ(walk.follow_frame_pointer(), Step::called);
  EXPECT_EQ(raw(walk.pc()), 0x3333U);
}

TEST(Unwind, OnArm64ASignalFrameGivesTheInterruptedRegisters) {
  const Words registers{0, 0, 0x7000, 0x1000};
  Words stack(39 + 33);
  stack.back() = 0x4444;
  Walk walk{Arch::arm64, arm64_fp_lr_sp_pc, bytes_in(registers), bytes_in(stack)};
  EXPECT_EQ(walk.step({Rule::Kind::signal}), Step::interrupted);
  EXPECT_EQ(raw(walk.pc()), 0x4444U);
}

TEST(Expression, GivesThePltsFrameAddressBeforeAndAfterItsPush) {
  const Code plt{DW_OP_breg7, 8,        DW_OP_breg16, 0,         DW_OP_lit15, DW_OP_and,
                 DW_OP_lit11, DW_OP_ge, DW_OP_lit3,   DW_OP_shl, DW_OP_plus};
  MachineState state;
  state.set(7, 0x7000);
  state.set(16, 0x1016);
  EXPECT_EQ(evaluate(bytes_in(plt), state, std::nullopt), 0x7008U);
  state.set(16, 0x101b);
  EXPECT_EQ(evaluate(bytes_in(plt), state, std::nullopt), 0x7010U);
}

TEST(Expression, GivesNothingForLoopsAndForWhatIsUnknown) {
  for (const Code& code :
       {Code{DW_OP_skip, 0xfd, 0xff}, Code{DW_OP_breg3, 0}, Code{DW_OP_lit8, DW_OP_deref}, Code{DW_OP_plus}}) {
    EXPECT_FALSE(evaluate(bytes_in(code), {}, std::nullopt));
  }
}

}  // namespace
}  // namespace hodo::unwind
