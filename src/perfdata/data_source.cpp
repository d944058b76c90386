#include "perfdata/data_source.hpp"

#include <linux/perf_event.h>

namespace hodo::perfdata {
namespace {

/// The names of the set bits, from the lowest, joined by " or ".
void append_bit_names(TextBuffer& out, std::uint64_t bits, std::initializer_list<std::string_view> names) {
  const std::size_t start = out.size();
  for (const auto name : names) {
    if ((bits & 1) != 0 && !name.empty()) out.print("{}{}", out.size() > start ? " or " : "", name);
    bits >>= 1;
  }
  if (out.size() == start) out.append("N/A");
}

void append_outcome(TextBuffer& out, std::uint64_t bits) {
  if (bits & PERF_MEM_LVL_HIT) out.append(" hit");
  if (bits & PERF_MEM_LVL_MISS) out.append(" miss");
}

void append_level(TextBuffer& out, perf_mem_data_src parts) {
  if (parts.mem_lvl_num != 0 && parts.mem_lvl_num != PERF_MEM_LVLNUM_NA) {
    out.append(parts.mem_remote ? "Remote " : "");
    if (parts.mem_hops != 0) {
      append_bit_names(out, 1ULL << parts.mem_hops,
                       {"", "core, same node", "node, same socket", "socket, same board", "board"});
      out.append(' ');
    }
    append_bit_names(out, 1ULL << parts.mem_lvl_num,
                     {"", "L1", "L2", "L3", "L4", "L2 MHB", "Memory-side Cache", "", "Uncached", "CXL", "I/O",
                      "Any cache", "LFB/MAB", "RAM", "PMEM"});
  } else {
    append_bit_names(out, parts.mem_lvl,
                     {"", "", "", "L1", "LFB/MAB", "L2", "L3", "Local RAM", "Remote RAM (1 hop)", "Remote RAM (2 hops)",
                      "Remote Cache (1 hop)", "Remote Cache (2 hops)", "I/O", "Uncached"});
  }
  append_outcome(out, parts.mem_lvl);
}

}  // namespace

void append_source_part(TextBuffer& out, SourcePart part, std::uint64_t source) {
  const perf_mem_data_src parts{.val = source};
  switch (part) {
    case SourcePart::operation: return append_bit_names(out, parts.mem_op, {"", "LOAD", "STORE", "PFETCH", "EXEC"});
    case SourcePart::level: return append_level(out, parts);
    case SourcePart::snoop:
      return append_bit_names(out, parts.mem_snoop | std::uint64_t{parts.mem_snoopx} << 5,
                              {"", "None", "Hit", "Miss", "HitM", "Fwd", "Peer"});
    case SourcePart::tlb:
      append_bit_names(out, parts.mem_dtlb, {"", "", "", "L1", "L2", "Walker", "Fault"});
      return append_outcome(out, parts.mem_dtlb);
    case SourcePart::lock:
      return out.append(parts.mem_lock & PERF_MEM_LOCK_NA       ? "N/A"
                        : parts.mem_lock & PERF_MEM_LOCK_LOCKED ? "Yes"
                                                                : "No");
    case SourcePart::block: return append_bit_names(out, parts.mem_blk, {"", "Data", "Addr"});
  }
}

}  // namespace hodo::perfdata
