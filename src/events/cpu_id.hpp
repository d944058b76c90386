#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hodo::events {

/// Which processor this is, in the terms that event tables are chosen by.
struct CpuId {
  std::string vendor;     ///< "GenuineIntel", "AuthenticAMD", "Arm", ...; empty when unknown.
  unsigned family = 0;    ///< On Arm, the implementer.
  unsigned model = 0;     ///< On Arm, the part number.
  unsigned stepping = 0;  ///< On Arm, the revision.

  /// Reads "VENDOR-FAMILY-MODEL[-STEPPING]" (family decimal, the rest hex, as in Intel's mapfile),
  /// or Arm's MIDR register such as "0x410fd0c0". Throws Error on anything else.
  static CpuId parse(std::string_view text);

  /// The processor that runs this code, by the CPUID instruction. Unknown on other architectures.
  static CpuId from_instruction();

  /// The form that `parse` reads.
  [[nodiscard]] std::string text() const;

  [[nodiscard]] bool is_intel() const { return vendor == "GenuineIntel"; }
  [[nodiscard]] bool is_amd() const { return vendor == "AuthenticAMD"; }
  [[nodiscard]] bool is_arm() const { return vendor == "Arm"; }

  bool operator==(const CpuId&) const = default;
};

/// The fixed counters of the Intel processor that runs this code; nothing if CPUID describes no PMU.
[[nodiscard]] std::optional<unsigned> fixed_counter_count();

}  // namespace hodo::events
