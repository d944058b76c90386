// What the parts of the simulated processor share.
#pragma once

// The kernel's own headers depend on this order.
// clang-format off
#include <linux/hrtimer.h>
#include <linux/io.h>
#include <linux/kdebug.h>
#include <linux/pci.h>
#include <linux/perf_event.h>
#include <linux/proc_fs.h>
#include <linux/sched/clock.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>
#include <linux/unaligned.h>
#include <asm/amd-ibs.h>
#include <asm/intel_pt.h>
#include <asm/irq_regs.h>
#include <asm/pci_x86.h>
#include <asm/traps.h>
#include "perf_event.h"
#include "intel/pt.h"
// clang-format on

#define COUNTER_MASK GENMASK_ULL(47, 0)
#define GENERAL_COUNTER(index) (0x1900 + 4 * (index))
#define GENERAL_SELECTOR(index) (0x1901 + 4 * (index))
#define FIXED_COUNTER(index) (0x1980 + 4 * (index))
#define REGISTER(msr) (*simulated_register(msr))

// The emulator cannot tell what a program does, so a program says it in registers. README.md has the convention.
#define SAYS_WHAT_IT_DOES(regs) (user_mode(regs) && (regs)->r12 == 0x686f646f)

struct processor {
  const char* name;
  bool amd, guest, arch_lbr, memory_controllers;
  u8 hybrid;  // The generation of its cores, or 0.
  u8 version;
  u8 general[2], fixed[2];  // A number and a bit mask, for performance and efficiency cores.
  u64 capabilities;         // IA32_PERF_CAPABILITIES
};

extern const struct processor* chosen;

// On a hybrid processor, odd CPUs are efficiency cores.
static inline bool on_small_core(void) { return chosen->hybrid && raw_smp_processor_id() % 2; }

// Null for a register that the emulator keeps.
u64* simulated_register(u32 msr);
u64 rate_of(u64 selector);
void note_counted(const char* unit, u64 selector, u64 extra);

void write_branch_records(struct pt_regs* regs);
void write_pebs_records(struct pt_regs* regs);
void advance_ibs(u64 cycles);
void deliver_ibs(struct pt_regs* regs);
void write_trace(struct pt_regs* regs);
