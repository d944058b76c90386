#include <fmt/core.h>

#include "base/text/display.hpp"
#include "trace/summary/summary.hpp"

namespace hodo::pt {
namespace {

constexpr std::size_t max_named_modules = 20;

/// " (the first at trace offset 0x40, address 0x401000)", if it is among those listed.
template <class Matches>
std::string first_place(const Summary& summary, Matches matches) {
  for (const NamedGap& gap : summary.gaps) {
    if (matches(gap)) return fmt::format(" (the first at trace offset {:#x}, address {:#x})", gap.offset, gap.address);
  }
  return {};
}

void warn_of_missing_code(const Summary& summary, Ledger& ledger) {
  std::size_t named = 0;
  std::uint64_t others = 0;
  for (const auto& entry : summary.missing_code_by_module) {
    if (++named > max_named_modules) {
      others += entry.second;
      continue;
    }
    const std::string& module = entry.first;
    const auto is_its = [&](const NamedGap& gap) {
      return gap.cause == GapCause::missing_code && gap.module == module;
    };
    ledger.add({"trace-missing-code",
                fmt::format("{} in the trace, where it runs in {}{}", counted(entry.second, "gap"),
                            module.empty() ? "memory with no known mapping" : module + ", whose code is unavailable",
                            first_place(summary, is_its)),
                "supply the code as it was when traced: with --symfs, or --vmlinux for the kernel, or in --maps"});
  }
  if (others != 0) {
    ledger.add({"trace-missing-code", fmt::format("{} more in other modules", counted(others, "gap")), ""});
  }
}

}  // namespace

void Summary::add_warnings(Ledger& ledger) const {
  for (const auto& entry : gaps_by_cause) {
    const std::string place = first_place(*this, [&](const NamedGap& gap) { return gap.cause == entry.first; });
    if (entry.first == GapCause::overflow) {
      ledger.add({"trace-overflow",
                  fmt::format("{} in the trace, where the processor's own buffer overflowed{}",
                              counted(entry.second, "gap"), place),
                  "trace less: leave out cyc, raise mtc_period, or use an address filter"});
    } else if (entry.first != GapCause::missing_code) {
      ledger.add({"trace-errors",
                  fmt::format("{} in the trace: {}{}", counted(entry.second, "gap"), describe(entry.first), place),
                  entry.first == GapCause::bad_packet
                      ? "the trace is damaged there; look at it with 'hodo trace --dump'"
                      : "check that the files are those that ran; code that changes itself cannot be followed, and "
                        "after any gap a return may have no known target"});
    }
  }
  warn_of_missing_code(*this, ledger);
  if (bytes_before_sync != 0) {
    ledger.add({"trace-unsynchronized",
                fmt::format("{} of trace came before a synchronization packet and could not be decoded",
                            counted(bytes_before_sync, "byte")),
                "this is usual at the start of a snapshot; a lower psb_period loses less"});
  }
}

}  // namespace hodo::pt
