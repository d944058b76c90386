#pragma once

#include <array>
#include <cstdint>

#include "pt/packet.hpp"

namespace hodo::pt {

/// How to read one of the packets that make up nearly all of a trace: PAD, short TNT, and TIP with an address. Which
/// comes next is unpredictable, so a reader applies these masks and does not branch.
struct PacketForm {
  /// The longest of them after a CycForm, and so the bytes that a reader must have at hand.
  static constexpr std::size_t reach = 2 + 9;

  std::uint64_t kept = ~std::uint64_t{0};  ///< The bits of the last address that stay.
  std::uint64_t sent = 0;                  ///< Those that the packet has.
  std::uint64_t sign = 0;                  ///< The one of them that is copied to all above it, if any is.
  std::uint8_t size = 0;                   ///< 0 for all other packets.
  std::uint8_t bits = no_bits;
  std::uint8_t branches = 0;  ///< 1 for a TNT or a TIP.

  [[nodiscard]] bool is_tip() const { return size > 2; }
  [[nodiscard]] Address address(const std::byte* packet, Address last) const {
    return (last & kept) | (((load<std::uint64_t>(packet + 1) & sent) ^ sign) - sign);
  }
};

/// By first byte.
inline constexpr std::array<PacketForm, 256> packet_forms = [] {
  std::array<PacketForm, 256> forms{};
  forms[0] = {.size = 1};
  for (unsigned byte = 4; byte < forms.size(); byte += 2) {
    forms[byte] = {.size = 1, .bits = static_cast<std::uint8_t>(byte / 2), .branches = 1};
  }
  const auto tip = [](unsigned bytes) {
    const std::uint64_t sent = ~std::uint64_t{0} >> (64 - 8 * bytes);
    return PacketForm{.kept = ~sent, .sent = sent, .size = static_cast<std::uint8_t>(1 + bytes), .branches = 1};
  };
  forms[0x2d] = tip(2);
  forms[0x4d] = tip(4);
  forms[0x6d] = forms[0x8d] = tip(6);
  forms[0x6d].kept = 0;
  forms[0x6d].sign = std::uint64_t{1} << 47U;
  forms[0xcd] = tip(8);
  return forms;
}();

/// The same for a CYC of one or two bytes. A cycle-accurate trace has one before most packets, and both are read in one
/// step.
struct CycForm {
  std::uint8_t size = 0;  ///< 0 for all other packets.
  std::uint8_t low_cycles = 0;
  std::uint8_t high_cycles = 0;  ///< A mask for the second byte.
  std::uint8_t count = 0;        ///< 1 for a CYC.

  /// `word` is the packet's first four bytes. A CYC may be longer, or be cut short by an OVF (SKD007).
  [[nodiscard]] bool is_irregular(std::uint32_t word) const {
    const unsigned irregular = (word >> 8U & 1U) | ((word >> 8U & 0xffffU) == 0xf302 ? 1U : 0U);
    return (irregular * 2 & high_cycles) != 0;
  }
  [[nodiscard]] std::uint64_t cycles(std::uint32_t word) const {
    return low_cycles + ((word >> 8U & high_cycles) << 4U);
  }
};

inline constexpr std::array<CycForm, 256> cyc_forms = [] {
  std::array<CycForm, 256> forms{};
  for (unsigned byte = 3; byte < forms.size(); byte += 4) {
    const bool goes_on = (byte & 4U) != 0;
    forms[byte] = {static_cast<std::uint8_t>(goes_on ? 2 : 1), static_cast<std::uint8_t>(byte >> 3U),
                   static_cast<std::uint8_t>(goes_on ? 0xfe : 0), 1};
  }
  return forms;
}();

/// The forms' sizes again. Each packet waits for the size of the one before, and this is the quickest way to it.
inline constexpr std::array<std::uint8_t, 256> packet_sizes = [] {
  std::array<std::uint8_t, 256> sizes{};
  for (std::size_t byte = 0; byte < sizes.size(); ++byte) sizes[byte] = packet_forms[byte].size;
  return sizes;
}();

}  // namespace hodo::pt
