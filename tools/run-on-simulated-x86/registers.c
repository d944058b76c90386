// Stands in for a processor's monitoring registers, underneath Linux's own PMU drivers.
// Built into a test kernel; `simulate=NAME` on its command line chooses the processor.

#include "simulated.h"

#define TICK_NS (500 * NSEC_PER_USEC)
#define SLOTS_COUNTER 3
// Retiring, bad speculation, front end and back end, in 255ths; then one part of each.
#define TOP_DOWN_FRACTIONS 0x33140a1e66331a4cULL

#define MODES (ARCH_PERFMON_EVENTSEL_USR | ARCH_PERFMON_EVENTSEL_OS)

static const struct processor processors[] = {
    {"skylake-x", .memory_controllers = true, .version = 4, .general = {4}, .fixed = {0x7}, .capabilities = 0x33c5},
    {"icelake-guest", .guest = true, .version = 2, .general = {8}, .fixed = {0x7}, .capabilities = 0x2000},
    {"sapphire-rapids", .arch_lbr = true, .version = 5, .general = {8}, .fixed = {0xf}, .capabilities = 0xf4ff},
    {"granite-rapids", .arch_lbr = true, .version = 5, .general = {8}, .fixed = {0xf}, .capabilities = 0xf5ff},
    {"alder-lake", .hybrid = 1, .arch_lbr = true, .version = 5, .general = {8, 6}, .fixed = {0xf, 0x7},
     .capabilities = 0x74ff},
    {"lunar-lake", .hybrid = 3, .arch_lbr = true, .version = 6, .general = {10, 8}, .fixed = {0xf, 0x77},
     .capabilities = 0xf5ff},
    {"zen3", .amd = true, .version = 1, .general = {6}},
    {"zen4", .amd = true, .version = 2, .general = {6}},
    {"zen5", .amd = true, .version = 2, .general = {6}},
};

// The registers that are kept here, the busiest first. All others go to the emulator.
static const struct {
  u32 first, count;
} ranges[] = {
    {0x1900, 160}, {0x38d, 6},      {0xc0010200, 96}, {0xc0000300, 4}, {0xc0010800, 64}, {0xc0011030, 16},
    {0x560, 40},   {0x600, 1},      {0x3f1, 7},       {0x1a6, 2},      {0x1c8, 2},       {0x1d9, 1},
    {0x329, 1},    {0x680, 96},     {0xdc0, 32},      {0x1200, 32},    {0x14ce, 2},      {0x1500, 32},
    {0x1600, 32},  {0xc000010e, 2}, {0xc0010300, 32},
};

struct registers {
  u64 values[768];
  u64 updated_ns;
  struct hrtimer tick;
};

const struct processor* chosen;
static DEFINE_PER_CPU(struct registers, registers);

static int general_counters(void) { return chosen->general[on_small_core()]; }
static bool has_fixed_counter(u32 index) { return index < 8 && chosen->fixed[on_small_core()] & BIT(index); }

// Intel's counters have several addresses each, and are kept under the newest.
u64* simulated_register(u32 msr) {
  u64* value = raw_cpu_ptr(&registers)->values;
  if (msr - MSR_IA32_PMC0 < 8) msr = GENERAL_COUNTER(msr - MSR_IA32_PMC0);
  if (msr - MSR_IA32_PERFCTR0 < 8) msr = GENERAL_COUNTER(msr - MSR_IA32_PERFCTR0);
  if (msr - MSR_P6_EVNTSEL0 < 8) msr = GENERAL_SELECTOR(msr - MSR_P6_EVNTSEL0);
  if (msr - MSR_CORE_PERF_FIXED_CTR0 < 4) msr = FIXED_COUNTER(msr - MSR_CORE_PERF_FIXED_CTR0);
  for (int i = 0; i < ARRAY_SIZE(ranges); value += ranges[i++].count) {
    if (msr - ranges[i].first < ranges[i].count) return value + msr - ranges[i].first;
  }
  return NULL;
}

// What has counted since /proc/simulated_events was last read.
static struct counted_event {
  const char* unit;
  u64 selector, extra;
} counted[256];
static int counted_size;
static DEFINE_RAW_SPINLOCK(counted_lock);

void note_counted(const char* unit, u64 selector, u64 extra) {
  const struct counted_event event = {unit, selector, extra};
  guard(raw_spinlock_irqsave)(&counted_lock);
  for (int i = 0; i < counted_size; ++i) {
    if (counted[i].selector == selector && counted[i].extra == extra && counted[i].unit == unit) return;
  }
  if (counted_size < ARRAY_SIZE(counted)) counted[counted_size++] = event;
}

static int show_counted(struct seq_file* file, void* unused) {
  guard(raw_spinlock_irqsave)(&counted_lock);
  for (int i = 0; i < counted_size; ++i)
    seq_printf(file, "%s %#llx %#llx\n", counted[i].unit, counted[i].selector, counted[i].extra);
  if (!seq_has_overflowed(file)) counted_size = 0;
  return 0;
}

static u64 code_of(u64 selector) {
  return selector & 0xffffffa4ffffULL & ~(chosen->amd ? AMD64_EVENTSEL_HOSTONLY : ICL_EVENTSEL_ADAPTIVE);
}

// Events a microsecond. The rate gives away which encoding reached the register.
u64 rate_of(u64 selector) {
  const u64 code = code_of(selector);
  if (code == (chosen->amd ? 0x76 : 0x3c) || (!chosen->amd && code == 0x300)) return 2000;
  if (code == 0xc0) return 3000;
  if (!chosen->amd && (code == 0x400 || code == 0x1a4)) return 12000;
  return 1 + code % 997;
}

// Returns whether the counter overflowed. User mode has three quarters of every event, and the kernel the rest.
static bool count(u32 msr, u64 selector, u64 from_ns, u64 to_ns) {
  const u64 quarters = 3 * !!(selector & ARCH_PERFMON_EVENTSEL_USR) + !!(selector & ARCH_PERFMON_EVENTSEL_OS);
  const u64 rate = rate_of(selector) * quarters;
  const u64 sum = REGISTER(msr) + to_ns * rate / 4000 - from_ns * rate / 4000;
  REGISTER(msr) = sum & COUNTER_MASK;
  return sum > COUNTER_MASK;
}

// The register that refines this event, if it has one. Either off-core register serves either off-core event.
static u64 extra_of(u64* selector) {
  const u8 event = *selector;
  if (event == 0xbb || event == 0x2b) {
    *selector -= event == 0xbb ? 4 : 1;
    return REGISTER(MSR_OFFCORE_RSP_1);
  }
  if (event == 0xb7 || event == 0x2a) return REGISTER(MSR_OFFCORE_RSP_0);
  if ((u16)*selector == 0x1cd || (u16)*selector == 0x5d0) return REGISTER(MSR_PEBS_LD_LAT_THRESHOLD);
  return event == 0xc6 ? REGISTER(MSR_PEBS_FRONTEND) : 0;
}

static void count_intel(u32 msr, int bit, u64 selector, u64 from_ns, u64 to_ns) {
  if (!(REGISTER(MSR_CORE_PERF_GLOBAL_CTRL) & BIT_ULL(bit)) || !(selector & MODES)) return;
  if (count(msr, selector, from_ns, to_ns)) REGISTER(MSR_CORE_PERF_GLOBAL_STATUS) |= BIT_ULL(bit);
  if (bit == INTEL_PMC_IDX_FIXED + SLOTS_COUNTER) REGISTER(MSR_PERF_METRICS) = TOP_DOWN_FRACTIONS;
  const u64 extra = extra_of(&selector);
  note_counted(on_small_core() ? "atom" : "core", code_of(selector) | (selector & MODES), extra);
}

static void advance_intel(u64 from_ns, u64 to_ns) {
  static const u64 fixed_events[] = {0xc0, 0x3c, 0x300, 0x400, 0x73, 0x19c, 0x2c2};
  const u64* selectors = simulated_register(GENERAL_SELECTOR(0));
  for (int i = 0, end = general_counters(); i < end; ++i) {
    const u64 selector = selectors[4 * i];
    if (selector & ARCH_PERFMON_EVENTSEL_ENABLE) count_intel(GENERAL_COUNTER(i), i, selector, from_ns, to_ns);
  }
  u64 control = REGISTER(MSR_CORE_PERF_FIXED_CTR_CTRL);
  for (int i = 0; i < ARRAY_SIZE(fixed_events); ++i, control >>= 4) {
    if (!(control & 3)) continue;
    const u64 selector = fixed_events[i] | (control & 1 ? ARCH_PERFMON_EVENTSEL_OS : 0) |
                         (control & 2 ? ARCH_PERFMON_EVENTSEL_USR : 0) | (control & 4 ? ARCH_PERFMON_EVENTSEL_ANY : 0);
    if (has_fixed_counter(i)) count_intel(FIXED_COUNTER(i), INTEL_PMC_IDX_FIXED + i, selector, from_ns, to_ns);
  }
}

// Returns the counters that overflowed, in a bank of selector and counter pairs. Only the core's have modes.
static u64 advance_pairs(const char* unit, u32 first, int pairs, u64 enabled, u64 enable_bit, u64 from_ns, u64 to_ns) {
  u64 overflowed = 0;
  const u64* bank = simulated_register(first);
  for (int i = 0; i < pairs; ++i) {
    u64 selector = bank[2 * i];
    if (!(enabled & BIT_ULL(i)) || !(selector & enable_bit)) continue;
    // The second of a pair only widens the first.
    if (first == MSR_F15H_PERF_CTL && (selector & AMD64_EVENTSEL_EVENT) == AMD64_EVENTSEL_EVENT) continue;
    selector = code_of(selector & ~enable_bit) | (first == MSR_F15H_PERF_CTL ? selector & MODES : MODES);
    if (count(first + 2 * i + 1, selector, from_ns, to_ns)) overflowed |= BIT_ULL(i);
    note_counted(unit, selector, 0);
  }
  return overflowed;
}

static void advance_amd(u64 from_ns, u64 to_ns) {
  const u64 enabled = chosen->version > 1 ? REGISTER(MSR_AMD64_PERF_CNTR_GLOBAL_CTL) : ~0ULL;
  REGISTER(MSR_AMD64_PERF_CNTR_GLOBAL_STATUS) |=
      advance_pairs("core", MSR_F15H_PERF_CTL, 6, enabled, ARCH_PERFMON_EVENTSEL_ENABLE, from_ns, to_ns);
  advance_pairs("l3", MSR_F16H_L2I_PERF_CTL, 6, ~0ULL, ARCH_PERFMON_EVENTSEL_ENABLE, from_ns, to_ns);
  advance_pairs("fabric", MSR_F15H_NB_PERF_CTL, 16, ~0ULL, ARCH_PERFMON_EVENTSEL_ENABLE, from_ns, to_ns);
  advance_pairs("memory", MSR_F19H_UMC_PERF_CTL, 8, ~0ULL, AMD64_PERFMON_V2_ENABLE_UMC, from_ns, to_ns);
  advance_ibs(2 * (to_ns - from_ns));
}

static void advance(void) {
  struct registers* own = raw_cpu_ptr(&registers);
  const u64 now_ns = local_clock();
  if (now_ns <= own->updated_ns) return;
  (chosen->amd ? advance_amd : advance_intel)(own->updated_ns, now_ns);
  own->updated_ns = now_ns;
}

static u64 read_register(u32 msr) {
  switch (msr) {
    case MSR_IA32_PERF_CAPABILITIES: return chosen->capabilities;
    case MSR_IA32_MISC_ENABLE: return native_read_msr(msr) | MSR_IA32_MISC_ENABLE_EMON;
    case MSR_PLATFORM_INFO: return 20 << 8;
    case MSR_AMD64_IBSCTL: return IBSCTL_LVT_OFFSET_VALID;
    case MSR_RAPL_POWER_UNIT:
    case MSR_AMD_RAPL_POWER_UNIT: return 14 << 8;
    case MSR_PKG_ENERGY_STATUS:
    case MSR_AMD_PKG_ENERGY_STATUS: return (u32)(1 + local_clock() * 100 * BIT_ULL(14) / NSEC_PER_SEC);  // 100 W
  }
  if (!simulated_register(msr)) return native_read_msr(msr);
  guard(irqsave)();
  advance();
  return REGISTER(msr);
}

static void write_register(u32 msr, u32 low, u32 high) {
  u64 value = (u64)high << 32 | low;
  if (!simulated_register(msr)) return native_write_msr(msr, low, high);
  guard(irqsave)();
  advance();
  if (msr == MSR_CORE_PERF_GLOBAL_OVF_CTRL) REGISTER(MSR_CORE_PERF_GLOBAL_STATUS) &= ~value;
  if (msr == MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR) REGISTER(MSR_AMD64_PERF_CNTR_GLOBAL_STATUS) &= ~value;
  if (msr - MSR_IA32_PERFCTR0 < 8) value = (s32)low & COUNTER_MASK;
  REGISTER(msr) = value;
}

static u64 read_register_safely(u32 msr, int* error) {
  *error = 0;
  return read_register(msr);
}

static int write_register_safely(u32 msr, u32 low, u32 high) {
  write_register(msr, low, high);
  return 0;
}

// The register that rdpmc reads for this index, or 0 if this core has none.
static u32 counter_register(u32 index) {
  if (chosen->amd) {
    if (index < 6) return MSR_F15H_PERF_CTR + 2 * index;
    if (index < 10) return MSR_F15H_NB_PERF_CTR + 2 * (index - 6);
    if (index < 16) return MSR_F16H_L2I_PERF_CTR + 2 * (index - 10);
    return index < 28 ? MSR_F15H_NB_PERF_CTR + 2 * (index - 12) : 0;
  }
  if (index == INTEL_PMC_FIXED_RDPMC_METRICS) return has_fixed_counter(SLOTS_COUNTER) ? MSR_PERF_METRICS : 0;
  if (has_fixed_counter(index - INTEL_PMC_FIXED_RDPMC_BASE)) return FIXED_COUNTER(index - INTEL_PMC_FIXED_RDPMC_BASE);
  return index < general_counters() ? GENERAL_COUNTER(index) : 0;
}

static u64 read_counter(int index) { return counter_register(index) ? read_register(counter_register(index)) : 0; }

static void describe_intel(u32 leaf, u32 sub, u32* a, u32* b, u32* c, u32* d) {
  if (leaf == 1) *c |= BIT(15);  // PERF_CAPABILITIES
  if (leaf == 0xa) {
    // A hybrid processor states what all of its cores have.
    const u32 fixed = chosen->fixed[0] & chosen->fixed[!!chosen->hybrid];
    *a = chosen->version | chosen->general[!!chosen->hybrid] << 8 | 48 << 16 | 8 << 24;
    *b = 0;
    *c = chosen->version >= 5 ? fixed : 0;
    *d = hweight32(fixed) | 48 << 5;
  }
  if (chosen->guest) return;
  if (leaf == 1) *c |= BIT(2), *d |= BIT(21);  // The debug store, for PEBS
  if (leaf == 7 && sub == 0) *b |= BIT(25), *d |= !!chosen->hybrid << 15 | chosen->arch_lbr << 19;  // 25: Intel PT
  if (leaf == 0x14 && sub == 0) *a = 1, *b = 0x1f, *c = 0x7, *d = 0;
  if (leaf == 0x14 && sub == 1) *a = 0x2490002, *b = 0x3f3fff, *c = *d = 0;
  if (leaf == 0x1a && chosen->hybrid) *a = (on_small_core() ? 0x20 : 0x40) << 24 | chosen->hybrid;
  if (leaf == 7 && sub == 0 && chosen->version >= 6) *a = 1;
  if (leaf == 7 && sub == 1 && chosen->version >= 6) *a |= BIT(8);  // Leaf 0x23 has each core's own counters.
  if (leaf == 0x23 && sub == 0 && chosen->version >= 6) *a = 3, *b = 3, *c = *d = 0;
  if (leaf == 0x23 && sub == 1 && chosen->version >= 6)
    *a = BIT(general_counters()) - 1, *b = chosen->fixed[on_small_core()], *c = *d = 0;
  if (leaf == 0x1c && chosen->arch_lbr) *a = 0x4000000b, *b = 7, *c = 7, *d = 0;
}

static void describe_amd(u32 leaf, u32* a, u32* b, u32* c, u32* d) {
  if (leaf == 0x80000001) *c |= BIT(10) | 7 << 22 | BIT(28);  // IBS; topology; core, fabric and L3 counters
  if (leaf == 0x80000007) *d |= BIT(14);                      // RAPL
  if (leaf == 0x8000001b) *a = chosen->version > 1 ? 0xbff : 0x3ff;
  // Version 2 and LBR; 6 core counters, 16 branch records, 16 fabric counters, and 8 over 2 memory controllers.
  if (leaf == 0x80000022 && chosen->version > 1) *a = 3, *b = 6 | 16 << 4 | 16 << 10 | 8 << 16, *c = 3, *d = 0;
}

static void identify(u32* a, u32* b, u32* c, u32* d) {
  const u32 leaf = *a, sub = *c;
  native_cpuid(a, b, c, d);
  if (leaf == 1 && !chosen->guest) *c &= ~BIT(31);
  chosen->amd ? describe_amd(leaf, a, b, c, d) : describe_intel(leaf, sub, a, b, c, d);
}

// The emulator has no rdpmc, and traps when a program uses it.
static int emulate_rdpmc(struct notifier_block* block, unsigned long reason, void* data) {
  const struct die_args* trap = data;
  struct pt_regs* regs = trap->regs;
  u16 opcode;
  if (reason != DIE_TRAP || trap->trapnr != X86_TRAP_UD || !user_mode(regs)) return NOTIFY_DONE;
  if (copy_from_user_nofault(&opcode, (void __user*)regs->ip, 2) || opcode != 0x330f) return NOTIFY_DONE;
  if (!counter_register(regs->cx)) {
    force_sig(SIGSEGV);
    return NOTIFY_STOP;
  }
  const u64 value = read_counter(regs->cx);
  regs->ax = (u32)value;
  regs->dx = value >> 32;
  regs->ip += 2;
  return NOTIFY_STOP;
}

// Overflows reach the driver at the next tick, in place of an NMI.
static enum hrtimer_restart deliver_overflows(struct hrtimer* tick) {
  const u32 status = chosen->amd ? MSR_AMD64_PERF_CNTR_GLOBAL_STATUS : MSR_CORE_PERF_GLOBAL_STATUS;
  struct pt_regs* regs = get_irq_regs();
  advance();
  if (regs) {
    if (chosen->amd) deliver_ibs(regs);
    if (!chosen->amd) write_pebs_records(regs);
    write_trace(regs);
    if (REGISTER(status)) {
      write_branch_records(regs);
      x86_pmu.handle_irq(regs);
    }
    REGISTER(status) = 0;
  }
  hrtimer_forward_now(tick, TICK_NS);
  return HRTIMER_RESTART;
}

static void start_ticking(void* unused) {
  struct hrtimer* tick = &raw_cpu_ptr(&registers)->tick;
  hrtimer_init(tick, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
  tick->function = deliver_overflows;
  hrtimer_start(tick, TICK_NS, HRTIMER_MODE_REL_PINNED_HARD);
}

static int __init start(void) {
  static struct notifier_block on_trap = {.notifier_call = emulate_rdpmc};
  if (!chosen) return 0;
  proc_create_single("simulated_events", 0444, NULL, show_counted);
  on_each_cpu(start_ticking, NULL, true);
  return register_die_notifier(&on_trap);
}
late_initcall(start);

static int __init choose(char* name) {
  for (int i = 0; i < ARRAY_SIZE(processors); ++i) {
    if (!strcmp(name, processors[i].name)) chosen = &processors[i];
  }
  if (!chosen) return -EINVAL;
  pv_ops.cpu.cpuid = identify;
  pv_ops.cpu.read_msr = read_register;
  pv_ops.cpu.write_msr = write_register;
  pv_ops.cpu.read_msr_safe = read_register_safely;
  pv_ops.cpu.write_msr_safe = write_register_safely;
  pv_ops.cpu.read_pmc = read_counter;
  return 0;
}
early_param("simulate", choose);
