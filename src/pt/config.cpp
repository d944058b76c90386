#include "pt/config.hpp"

#include <algorithm>
#include <array>

#include "base/text/text.hpp"

namespace hodo::pt {
namespace {

struct ModelErrata {
  std::array<std::uint8_t, 12> models;  ///< Of family 6.
  Errata errata;
};

// From Intel's specification updates, in the order of Errata's fields.
constexpr std::array errata_by_model{
    ModelErrata{{0x3d, 0x47, 0x4f, 0x56}, {true, false, false, false}},             // Broadwell
    ModelErrata{{0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6}, {false, true, true, false}},  // Skylake to Comet Lake
    ModelErrata{{0x55, 0x6a, 0x6c}, {false, false, true, true}},                    // Skylake to Ice Lake servers
    ModelErrata{{0x66, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7, 0xa8, 0x8f}, {false, false, true, true}},  // Later cores
    ModelErrata{{0x5c, 0x5f, 0x7a, 0x86, 0x96, 0x9c}, {false, false, false, false}},            // Atom
};

}  // namespace

std::optional<CpuModel> parse_cpu(std::string_view text) {
  auto fields = split(text, "/,");
  if (!fields.empty() && equal_ignoring_case(fields.front(), "GenuineIntel")) fields.erase(fields.begin());
  if (fields.size() < 2 || fields.size() > 3) return std::nullopt;
  std::array<unsigned, 3> numbers{};
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto number = parse_unsigned(fields[i]);
    if (!number || *number > 0xff) return std::nullopt;
    numbers[i] = static_cast<unsigned>(*number);
  }
  return CpuModel{numbers[0], numbers[1], numbers[2]};
}

Errata Errata::of(const CpuModel& cpu) {
  if (cpu.family != 6 || cpu.model == 0) return {};
  for (const auto& [models, errata] : errata_by_model) {
    if (std::find(models.begin(), models.end(), cpu.model) != models.end()) return errata;
  }
  return {};
}

}  // namespace hodo::pt
