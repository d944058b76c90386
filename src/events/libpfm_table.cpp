#include "events/libpfm_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "events/libpfm.hpp"

namespace hodo::events {
namespace {

/// The kernel's name for the unit that libpfm4 calls "imc0" or "cbo12".
std::string kernel_unit_name(std::string_view unit) {
  if (unit == "l3") return "amd_l3";
  unit = unit.substr(0, unit.find_last_not_of("0123456789") + 1);
  return fmt::format("uncore_{}{}", unit, unit.ends_with("bo") ? "x" : "");
}

}  // namespace

std::optional<LibpfmTable> LibpfmTable::of_core(const CoreModel& model, bool is_this_cpu) {
  const bool detect = model.title.empty() && is_this_cpu;
  if (model.libpfm_core.empty() && !detect) return std::nullopt;
  for (const auto& pmu : libpfm::pmus()) {
    // "ix86arch" is the handful of events that every Intel CPU has: no table for the model.
    const bool wanted =
        detect ? pmu.is_core && pmu.is_present && pmu.name != "ix86arch" : pmu.name == model.libpfm_core;
    if (!wanted) continue;
    if (!pmu.is_present) libpfm::allow_absent_pmus();
    return LibpfmTable{pmu.name, std::string{model.pmu}, pmu.first_event};
  }
  return std::nullopt;
}

std::vector<LibpfmTable> LibpfmTable::of_uncore(const CoreModel& model) {
  std::vector<LibpfmTable> tables;
  if (model.libpfm_uncore.empty()) return tables;
  for (const auto& pmu : libpfm::pmus()) {
    if (!pmu.name.starts_with(model.libpfm_uncore)) continue;
    auto unit = kernel_unit_name(std::string_view{pmu.name}.substr(model.libpfm_uncore.size()));
    if (std::any_of(tables.begin(), tables.end(), [&](auto& table) { return table.kernel_pmu_ == unit; })) continue;
    if (!pmu.is_present) libpfm::allow_absent_pmus();
    tables.push_back(LibpfmTable{pmu.name, std::move(unit), pmu.first_event});
  }
  return tables;
}

std::string LibpfmTable::terms_for(const std::vector<std::uint64_t>& codes) const {
  const auto code = [&](std::size_t index) { return index < codes.size() ? codes[index] : 0; };
  // The library fills in the privilege, interrupt and enable bits, which are the kernel's to set.
  constexpr std::uint64_t x86_control_bits = 0x530000;
  if (name_.starts_with("arm")) return fmt::format("config={:#x}", code(0) & 0xffff);
  if (!kernel_pmu_.starts_with("uncore")) {
    return fmt::format("config={:#x},config1={:#x}", code(0) & ~x86_control_bits, code(1));
  }
  // The kernel takes a cache slice's two 32-bit filter registers as one word.
  if (kernel_pmu_ == "uncore_cha" || kernel_pmu_ == "uncore_cbox") {
    return fmt::format("config={:#x},config1={:#x}", code(0), code(1) | code(2) << 32);
  }
  return fmt::format("config={:#x},config1={:#x},config2={:#x}", code(0), code(1), code(2));
}

std::optional<TableEvent> LibpfmTable::encode(std::string_view specification) const {
  const auto codes = libpfm::encode(fmt::format("{}::{}", name_, specification));
  if (codes.empty()) return std::nullopt;
  return TableEvent{
      .name = std::string{specification}, .pmu = kernel_pmu_, .terms = terms_for(codes), .source = "libpfm4"};
}

std::optional<TableEvent> LibpfmTable::find(std::string_view key) const {
  constexpr std::string_view intels_prefix = "UNC_CHA_";
  if (kernel_pmu_ == "uncore_cha" && key.starts_with(intels_prefix)) {
    if (auto event = find(fmt::format("UNC_C_{}", key.substr(intels_prefix.size())))) return event;
  }
  for (auto& name : libpfm::names(first_event_, key)) {
    auto event = spelling_key(name.text) == key ? encode(name.text) : std::nullopt;
    if (!event) continue;
    event->description = std::move(name.description);
    return event;
  }
  return std::nullopt;
}

std::vector<TableEvent> LibpfmTable::all(const EventChooser& wanted) const {
  std::vector<TableEvent> events;
  for (auto& name : libpfm::names(first_event_)) {
    if (!wanted(name.text, name.description)) continue;
    // Some unit masks are filters that mean nothing alone.
    auto event = encode(name.text);
    if (!event) continue;
    event->description = std::move(name.description);
    events.push_back(std::move(*event));
  }
  return events;
}

}  // namespace hodo::events
