#include "trace/input/trace_info.hpp"

#include <fmt/core.h>

#include <array>

#include "base/core/error.hpp"

namespace hodo::trace {
namespace {

[[noreturn]] void refuse_trace_info(const std::string& cause) {
  throw Error{"cannot read the description of the processor trace", cause, "record the trace again"};
}

void read_original_fields(Cursor& cursor, TraceInfo& info) {
  info.pmu_type = cursor.u64();
  info.clock.shift = static_cast<std::uint16_t>(cursor.u64());
  info.clock.mult = static_cast<std::uint32_t>(cursor.u64());
  info.clock.zero = cursor.u64();
  info.clock_usable = cursor.u64() != 0 && info.clock.valid();
  info.tsc_mask = cursor.u64();
  info.no_return_compression_mask = cursor.u64();
  const std::uint64_t switches = cursor.u64();
  if (switches > raw(SwitchSource::cpu_wide)) {
    refuse_trace_info(fmt::format("context switches are of the unknown kind {}", switches));
  }
  info.switches = static_cast<SwitchSource>(switches);
  info.snapshots = cursor.u64() != 0;
  info.per_cpu = cursor.u64() != 0;
  if (!cursor.ok()) refuse_trace_info("the record is too short");
}

/// Older files end early, and the cursor then gives the zeros that mean "not stated".
void read_later_fields(Cursor& cursor, TraceInfo& info) {
  cursor.u64();  // The masks for MTC and CYC, here and below, add nothing: the packets show which were on.
  info.mtc_period_mask = cursor.u64();
  info.tsc_per_crystal_numerator = static_cast<std::uint32_t>(cursor.u64());
  info.tsc_per_crystal_denominator = static_cast<std::uint32_t>(cursor.u64());
  cursor.u64();
  info.nominal_ratio = static_cast<std::uint8_t>(cursor.u64());
  if (const std::uint64_t length = cursor.u64()) {
    info.filter = text_before_nul(cursor.take(length / 8 + 1, 8));
    if (info.filter.size() != length) refuse_trace_info("the address filter is not as long as stated");
  }
}

void derive_frequencies(TraceInfo& info) {
  if (!info.clock.valid()) return;
  constexpr std::uint64_t bus_hz = 100'000'000;
  const std::uint64_t tsc_hz = info.clock.ticks_in(1'000'000'000);
  if (info.nominal_ratio == 0) info.nominal_ratio = static_cast<std::uint8_t>((tsc_hz + bus_hz / 2) / bus_hz);
  if (info.nominal_ratio != 0) info.khz_per_ratio = static_cast<std::uint32_t>(tsc_hz / info.nominal_ratio / 1000);
}

}  // namespace

TraceInfo parse_trace_info(Bytes body) {
  Cursor cursor{body};
  TraceInfo info;
  info.kind = cursor.u32();
  cursor.skip(sizeof(std::uint32_t));
  if (!cursor.ok()) refuse_trace_info("the record is too short");
  if (info.kind != TraceInfo::intel_pt_kind) return info;
  read_original_fields(cursor, info);
  read_later_fields(cursor, info);
  derive_frequencies(info);
  return info;
}

std::string trace_kind_name(std::uint32_t kind) {
  constexpr std::array<std::string_view, 7> names{
      "", "Intel PT", "Intel BTS", "Arm CoreSight ETM", "Arm SPE", "s390 CPU-measurement sampling", "HiSilicon PTT"};
  return kind != 0 && kind < names.size() ? std::string{names.at(kind)} : fmt::format("kind {}", kind);
}

}  // namespace hodo::trace
