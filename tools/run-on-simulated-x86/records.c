// What the simulated processor notes about a sample: branch records, and Intel's PEBS and AMD's IBS records.

#include "simulated.h"

#define BRANCH_CYCLES 7

int perf_ibs_nmi_handler(unsigned int type, struct pt_regs* regs);

// Four neighbouring cache lines come from level 1, level 2, level 3 and memory. The last also misses the TLB.
enum level { L1, L2, L3, MEMORY };
static const u16 latencies[] = {40, 80, 160, 320};

static u64 address_of(struct pt_regs* regs) { return SAYS_WHAT_IT_DOES(regs) ? regs->r15 : regs->sp; }
static enum level level_of(struct pt_regs* regs) { return address_of(regs) / 64 % 4; }

// Every fourth is mispredicted.
static struct lbr_entry branch_of(struct pt_regs* regs, int index) {
  if (!SAYS_WHAT_IT_DOES(regs)) return (struct lbr_entry){};
  return (struct lbr_entry){
      regs->r14, regs->r13,
      BRANCH_CYCLES | (index % 4 ? 0 : LBR_INFO_MISPRED) | (chosen->arch_lbr ? LBR_INFO_CYC_CNT_VALID : 0)};
}

void write_branch_records(struct pt_regs* regs) {
  for (int i = 0; i < (chosen->amd ? 16 : 32); ++i) {
    const struct lbr_entry branch = branch_of(regs, i);
    if (chosen->amd) {
      REGISTER(MSR_AMD_SAMP_BR_FROM + 2 * i) = branch.from | (branch.info & LBR_INFO_MISPRED);
      REGISTER(MSR_AMD_SAMP_BR_FROM + 2 * i + 1) = branch.to ? branch.to | BIT_ULL(63) : 0;
    } else {
      REGISTER((chosen->arch_lbr ? MSR_ARCH_LBR_FROM_0 : MSR_LBR_NHM_FROM) + i) = branch.from;
      REGISTER((chosen->arch_lbr ? MSR_ARCH_LBR_TO_0 : MSR_LBR_NHM_TO) + i) = branch.to;
      REGISTER((chosen->arch_lbr ? MSR_ARCH_LBR_INFO_0 : MSR_LBR_INFO_0) + i) = branch.info;
    }
  }
}

static u64* put(u64* at, const void* words, size_t size) { return (u64*)memcpy(at, words, size) + size / 8; }

static u64 pebs_source_of(struct pt_regs* regs) {
  static const u8 sources[] = {0x1, 0x3, 0x4, 0xa | BIT(4)};
  static const u16 lion_cove_sources[] = {0x1, 0x5, 0x8, 0x11 | BIT(10)};
  return chosen->version >= 6 && !on_small_core() ? lion_cove_sources[level_of(regs)] : sources[level_of(regs)];
}

static u64* put_fixed_record(u64* at, struct pt_regs* r, u64 counters) {
  const u64 record[] = {r->flags,
                        r->ip,
                        r->ax,
                        r->bx,
                        r->cx,
                        r->dx,
                        r->si,
                        r->di,
                        r->bp,
                        r->sp,
                        r->r8,
                        r->r9,
                        r->r10,
                        r->r11,
                        r->r12,
                        r->r13,
                        r->r14,
                        r->r15,
                        counters,
                        address_of(r),
                        pebs_source_of(r),
                        latencies[level_of(r)],
                        r->ip,
                        0,
                        rdtsc()};
  return put(at, record, sizeof record);
}

static u64* put_adaptive_record(u64* start, struct pt_regs* r, u64 counters) {
  const u64 groups = REGISTER(MSR_PEBS_DATA_CFG), latency = latencies[level_of(r)];
  const u64 basic[] = {0, r->ip, counters, rdtsc()};
  const u64 memory[] = {address_of(r), pebs_source_of(r), latency << 32 | latency, 0};
  const u64 general[] = {r->flags, r->ip, r->ax, r->cx,  r->dx,  r->bx,  r->sp,  r->bp,  r->si,
                         r->di,    r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15};
  static const struct pebs_xmm vectors;
  u64* at = put(start, basic, sizeof basic);
  if (groups & PEBS_DATACFG_MEMINFO) at = put(at, memory, sizeof memory);
  if (groups & PEBS_DATACFG_GP) at = put(at, general, sizeof general);
  if (groups & PEBS_DATACFG_XMMS) at = put(at, &vectors, sizeof vectors);
  for (int i = 0; groups & PEBS_DATACFG_LBRS && i <= (u8)(groups >> PEBS_DATACFG_LBR_SHIFT); ++i) {
    const struct lbr_entry branch = branch_of(r, i);
    at = put(at, &branch, sizeof branch);
  }
  *start = (u32)groups | (u64)(at - start) * 8 << 48;
  return at;
}

static bool counts_in_mode(int bit, struct pt_regs* regs) {
  const int fixed = bit - INTEL_PMC_IDX_FIXED;
  if (fixed >= 0) return REGISTER(MSR_CORE_PERF_FIXED_CTR_CTRL) >> 4 * fixed & (user_mode(regs) ? 2 : 1);
  return REGISTER(GENERAL_SELECTOR(bit)) & (user_mode(regs) ? ARCH_PERFMON_EVENTSEL_USR : ARCH_PERFMON_EVENTSEL_OS);
}

// A precise counter's overflow becomes a record, and interrupts only when the buffer is at its threshold.
void write_pebs_records(struct pt_regs* regs) {
  struct debug_store* store = (void*)REGISTER(MSR_IA32_DS_AREA);
  const unsigned long precise = REGISTER(MSR_CORE_PERF_GLOBAL_CTRL) & REGISTER(MSR_IA32_PEBS_ENABLE);
  const int format = chosen->capabilities >> 8 & 0xf;
  int bit;
  if (!store) return;
  for_each_set_bit(bit, &precise, INTEL_PMC_IDX_FIXED + 8) {
    const int fixed = bit - INTEL_PMC_IDX_FIXED;
    u64* counter = simulated_register(fixed < 0 ? GENERAL_COUNTER(bit) : FIXED_COUNTER(fixed));
    REGISTER(MSR_CORE_PERF_GLOBAL_STATUS) &= ~BIT_ULL(bit);
    // A counter runs up from below zero. Its status bit may have been cleared by an interrupt meanwhile.
    if (*counter & BIT_ULL(47)) continue;
    if (!counts_in_mode(bit, regs) || store->pebs_index >= store->pebs_absolute_maximum) continue;
    store->pebs_index =
        (u64)(format < 4 ? put_fixed_record : put_adaptive_record)((u64*)store->pebs_index, regs, BIT_ULL(bit));
    const u64 reset =
        store->pebs_event_reset[fixed < 0 ? bit : fixed + (format < 5 ? MAX_PEBS_EVENTS_FMT4 : MAX_PEBS_EVENTS)];
    *counter = min(reset + *counter, COUNTER_MASK);  // The record is late, and the next period has begun.
    if (store->pebs_index >= store->pebs_interrupt_threshold)
      REGISTER(MSR_CORE_PERF_GLOBAL_STATUS) |= GLOBAL_STATUS_BUFFER_OVF;
  }
}

void advance_ibs(u64 cycles) {
  u64* control = simulated_register(MSR_AMD64_IBSOPCTL);
  if ((*control & (IBS_OP_ENABLE | IBS_OP_VAL)) != IBS_OP_ENABLE) return;
  const u64 period = (*control & IBS_OP_MAX_CNT) << 4 | (*control & IBS_OP_MAX_CNT_EXT_MASK);
  const u64 count = (*control >> 32 & GENMASK(26, 0)) + cycles;
  *control = (u32)*control | (count < period ? count << 32 : IBS_OP_VAL);
  note_counted("ibs", *control & IBS_OP_CNT_CTL, 0);
}

// Every operation is a load.
void deliver_ibs(struct pt_regs* regs) {
  if (!(REGISTER(MSR_AMD64_IBSOPCTL) & IBS_OP_VAL)) return;
  const enum level level = level_of(regs);
  const int shared_cache = chosen->version > 1 ? IBS_DATA_SRC_EXT_LOC_CACHE : IBS_DATA_SRC_LOC_CACHE;
  union ibs_op_data3 load = {};
  load.ld_op = load.dc_lin_addr_valid = 1;
  load.dc_miss = level > L1;
  load.l2_miss = level > L2;
  load.dc_l1tlb_miss = load.dc_l2tlb_miss = level == MEMORY;
  load.dc_miss_lat = level > L1 ? latencies[level] : 0;
  REGISTER(MSR_AMD64_IBSOPRIP) = regs->ip;
  REGISTER(MSR_AMD64_IBSOPDATA2) = level == MEMORY ? IBS_DATA_SRC_DRAM : level == L3 ? shared_cache : 0;
  REGISTER(MSR_AMD64_IBSOPDATA3) = load.val;
  REGISTER(MSR_AMD64_IBSDCLINAD) = address_of(regs);
  perf_ibs_nmi_handler(0, regs);
}
