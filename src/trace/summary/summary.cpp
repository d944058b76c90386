#include "trace/summary/summary.hpp"

#include <fmt/core.h>

#include "base/text/display.hpp"

namespace hodo::trace {
namespace {

constexpr std::size_t max_named_modules = 20;

/// " (the first at trace offset 0x40, address 0x401000)", if it is among those listed.
template <class Matches>
std::string first_place(const Summary& summary, Matches matches) {
  for (const Gap& gap : summary.gaps) {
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
    const auto is_its = [&](const Gap& gap) { return gap.cause == pt::GapCause::missing_code && gap.module == module; };
    ledger.add({"trace-missing-code",
                "{count:gap} in the trace, where it runs in {subject}{detail}",
                "supply the code as it was when traced: with --symfs, or --vmlinux for the kernel, or in --maps",
                {.subject = module,
                 .count = entry.second,
                 .detail = (module.empty() ? "memory with no known mapping" : ", whose code is unavailable") +
                           first_place(summary, is_its)}});
  }
  if (others != 0) {
    ledger.add({"trace-missing-code", "{count:gap} more in other modules", "", {.count = others}});
  }
}

}  // namespace

std::uint64_t Summary::count_gap(pt::GapCause cause, std::string_view module) {
  ++(cause == pt::GapCause::overflow ? overflows : errors);
  const std::uint64_t of_cause = ++gaps_by_cause[cause];
  if (cause != pt::GapCause::missing_code) return of_cause;
  auto entry = missing_code_by_module.find(module);
  if (entry == missing_code_by_module.end()) entry = missing_code_by_module.emplace(module, 0).first;
  return ++entry->second;
}

void Summary::add_warnings(Ledger& ledger) const {
  for (const auto& entry : gaps_by_cause) {
    const std::string place = first_place(*this, [&](const Gap& gap) { return gap.cause == entry.first; });
    if (entry.first == pt::GapCause::overflow) {
      ledger.add({"trace-overflow",
                  "{count:gap} in the trace, where the processor's own buffer overflowed{detail}",
                  "trace less: leave out cyc, raise mtc_period, or use an address filter",
                  {.count = entry.second, .detail = place}});
    } else if (entry.first != pt::GapCause::missing_code) {
      ledger.add({"trace-errors",
                  "{count:gap} in the trace: {subject}{detail}",
                  entry.first == pt::GapCause::bad_packet
                      ? "the trace is damaged there; look at it with 'hodo trace --dump'"
                      : "check that the files are those that ran; code that changes itself cannot be followed, and "
                        "after any gap a return may have no known target",
                  {.subject = std::string{describe(entry.first)}, .count = entry.second, .detail = place}});
    }
  }
  warn_of_missing_code(*this, ledger);
  if (bytes_before_sync != 0) {
    ledger.add({"trace-unsynchronized",
                "{count:byte} of trace came before a synchronization packet and could not be decoded",
                "this is usual at the start of a snapshot; a lower psb_period loses less",
                {.count = bytes_before_sync}});
  }
}

}  // namespace hodo::trace
