#include "events/cpu_id.hpp"

#include <fmt/core.h>

#include <array>
#include <cstring>

#include "base/core/error.hpp"
#include "base/text/text.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace hodo::events {
namespace {

CpuId from_midr(std::uint64_t midr) {
  const auto field = [midr](int shift, unsigned mask) { return static_cast<unsigned>(midr >> shift) & mask; };
  return {"Arm", field(24, 0xff), field(4, 0xfff), field(20, 0xf) << 4 | field(0, 0xf)};
}

std::string usual_spelling(std::string_view vendor) {
  for (const std::string_view known : {"GenuineIntel", "AuthenticAMD", "Arm"}) {
    if (equal_ignoring_case(vendor, known)) return std::string{known};
  }
  return std::string{vendor};
}

}  // namespace

CpuId CpuId::parse(std::string_view text) {
  const auto parts = split(text, "-");
  if (parts.size() == 1 && parts[0].starts_with("0x")) {
    if (const auto midr = parse_hex(parts[0])) return from_midr(*midr);
  }
  if (parts.size() == 3 || parts.size() == 4) {
    const auto family = parse_unsigned(parts[1]);
    const auto model = parse_hex(parts[2]);
    const auto stepping = parts.size() == 4 ? parse_hex(parts[3]) : 0;
    if (family && model && stepping && (*family | *model | *stepping) <= 0xffff) {
      return {usual_spelling(parts[0]), static_cast<unsigned>(*family), static_cast<unsigned>(*model),
              static_cast<unsigned>(*stepping)};
    }
  }
  throw UsageError{fmt::format("cannot read the CPU id '{}'", text), "it is not VENDOR-FAMILY-MODEL[-STEPPING]",
                   "give the family in decimal and the rest in hex, as in GenuineIntel-6-55-4, or an Arm MIDR such as "
                   "0x410fd0c0"};
}

CpuId CpuId::from_instruction() {
#if defined(__x86_64__)
  unsigned eax = 0;
  std::array<unsigned, 3> words{};
  __cpuid(0, eax, words[0], words[2], words[1]);
  CpuId id;
  id.vendor.resize(sizeof words);
  std::memcpy(id.vendor.data(), words.data(), sizeof words);
  __cpuid(1, eax, words[0], words[1], words[2]);
  id.stepping = eax & 0xf;
  id.model = (eax >> 4 & 0xf) | (eax >> 12 & 0xf0);
  id.family = eax >> 8 & 0xf;
  if (id.family == 15) id.family += eax >> 20 & 0xff;
  return id;
#else
  return {};
#endif
}

std::optional<unsigned> fixed_counter_count() {
#if defined(__x86_64__)
  std::array<unsigned, 4> words{};
  if (__get_cpuid(0xa, words.data(), &words[1], &words[2], &words[3]) != 0 && (words[0] & 0xff) >= 2)
    return words[3] & 0x1f;
#endif
  return std::nullopt;
}

std::string CpuId::text() const {
  return fmt::format("{}-{}-{:X}-{:X}", vendor.empty() ? "Unknown" : vendor, family, model, stepping);
}

}  // namespace hodo::events
