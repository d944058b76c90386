// The simulated processor's Intel PT unit.

#include "simulated.h"

#define PIECE_SIZE 256
#define PIECES_A_TICK 4

static bool passes_filters(u64 address) {
  bool has_filter = false;
  for (int i = 0; i < 2; ++i) {
    const u64 kind = REGISTER(MSR_IA32_RTIT_CTL) >> (RTIT_CTL_ADDR0_OFFSET + 4 * i) & 0xf;
    if (kind != 1) continue;
    has_filter = true;
    if (REGISTER(MSR_IA32_RTIT_ADDR0_A + 2 * i) <= address && address <= REGISTER(MSR_IA32_RTIT_ADDR0_B + 2 * i))
      return true;
  }
  return !has_filter;
}

// The trace begins at `start`, takes a conditional branch six times, passes it once, and ends at a system call.
static void make_piece(u8* at, u64 start) {
  memset(at, 0, PIECE_SIZE);
  for (int i = 0; i < 8; ++i) *at++ = 0x02, *at++ = 0x82;  // PSB
  if (REGISTER(MSR_IA32_RTIT_CTL) & RTIT_CTL_TSC_EN) *at = 0x19, put_unaligned_le64(rdtsc(), at + 1), at += 8;
  memcpy(at, "\x02\x23\x99\x01\x71", 5);  // PSBEND, MODE.Exec, TIP.PGE
  put_unaligned_le64(start, at + 5);
  memcpy(at + 11, "\xfe\x04\x01", 3);  // TNT, TNT, TIP.PGD
}

// Writes a piece to the output, which is one range or a table of regions.
static void emit(u64 start) {
  u64 *base = simulated_register(MSR_IA32_RTIT_OUTPUT_BASE), *place = simulated_register(MSR_IA32_RTIT_OUTPUT_MASK);
  const u64 offset = *place >> 32;
  if (!(REGISTER(MSR_IA32_RTIT_CTL) & RTIT_CTL_TOPA)) {
    make_piece(phys_to_virt(*base + offset), start);
    *place = (u32)*place | ((offset + PIECE_SIZE) & (u32)*place) << 32;
    return;
  }
  u64 index = (u32)*place >> 7;
  const struct topa_entry* entry = (struct topa_entry*)phys_to_virt(*base) + index;
  make_piece(phys_to_virt(((u64)entry->base << PAGE_SHIFT) + offset), start);
  *place += (u64)PIECE_SIZE << 32;
  if (offset + PIECE_SIZE < PAGE_SIZE << entry->size) return;
  if (entry->intr) REGISTER(MSR_CORE_PERF_GLOBAL_STATUS) |= GLOBAL_STATUS_TRACE_TOPAPMI;
  if (entry->stop) {
    REGISTER(MSR_IA32_RTIT_STATUS) |= RTIT_STATUS_STOPPED;
    return;
  }
  ++index;
  if (entry[1].end) *base = (u64)entry[1].base << PAGE_SHIFT, index = 0;
  *place = index << 7 | 0x7f;
}

// A program asks for a number of pieces in rbx, which counts down whether or not they are traced.
void write_trace(struct pt_regs* regs) {
  const u64 needed = RTIT_CTL_TRACEEN | RTIT_CTL_USR | RTIT_CTL_BRANCH_EN;
  const u64 control = REGISTER(MSR_IA32_RTIT_CTL);
  if (control & RTIT_CTL_TRACEEN) note_counted("trace", control & ~RTIT_CTL_TOPA, 0);
  for (int i = 0; i < PIECES_A_TICK && SAYS_WHAT_IT_DOES(regs) && regs->bx != 0; ++i, --regs->bx) {
    const bool is_stopped = REGISTER(MSR_IA32_RTIT_STATUS) & RTIT_STATUS_STOPPED;
    if ((control & needed) == needed && !is_stopped && passes_filters(regs->r13)) emit(regs->r13);
  }
}
