#pragma once

#include <array>
#include <cstdint>

#include "pt/packet.hpp"

namespace hodo::pt {

/// How to read one of the packets that make up nearly all of a trace: PAD, short TNT, TIP with an address, and CYC of
/// one or two bytes. Which comes next is unpredictable, so a reader applies these masks and does not branch.
struct PacketForm {
  /// The longest of them, and so the bytes that a reader must have at hand.
  static constexpr std::size_t reach = 9;
  // What came since the last branch packet.
  static constexpr std::uint8_t timing_came = 1;
  static constexpr std::uint8_t cyc_came_last = 2;

  std::uint64_t kept = ~std::uint64_t{0};  ///< The bits of the last address that stay.
  std::uint8_t size = 0;                   ///< 0 for all other packets.
  std::uint8_t extend = 0;                 ///< How many high bits of an address copy its sign.
  std::uint8_t bits = no_bits;
  std::uint8_t branches = 0;  ///< 1 for a TNT or a TIP.
  std::uint8_t low_cycles = 0;
  std::uint8_t high_cycles = 0;  ///< A mask for the second byte.
  std::uint8_t came_kept = 0;
  std::uint8_t came_added = 0;

  /// `word` is the packet's first eight bytes. A CYC may be longer, or be cut short by an OVF (SKD007).
  [[nodiscard]] bool fits(std::uint64_t word) const {
    const unsigned irregular = (word >> 8U & 1U) | ((word >> 8U & 0xffffU) == 0xf302 ? 1U : 0U);
    return size != 0 && (irregular * 2 & high_cycles) == 0;
  }
  [[nodiscard]] bool is_tip() const { return size > 2; }
  [[nodiscard]] std::uint64_t cycles(std::uint64_t word) const {
    return low_cycles + ((word >> 8U & high_cycles) << 4U);
  }
  [[nodiscard]] Address address(const std::byte* packet, Address last) const {
    const auto sent = static_cast<std::int64_t>(load<std::uint64_t>(packet + 1) << extend) >> extend;
    return (last & kept) | (static_cast<Address>(sent) & ~kept);
  }
  [[nodiscard]] unsigned came_after(unsigned came) const { return (came & came_kept) | came_added; }
};

/// By first byte.
inline constexpr std::array<PacketForm, 256> packet_forms = [] {
  constexpr std::uint8_t all_came = PacketForm::timing_came | PacketForm::cyc_came_last;
  std::array<PacketForm, 256> forms{};
  forms[0] = {.size = 1, .came_kept = all_came};
  for (unsigned byte = 4; byte < forms.size(); byte += 2) {
    forms[byte] = {.size = 1, .bits = static_cast<std::uint8_t>(byte / 2), .branches = 1};
  }
  for (unsigned byte = 3; byte < forms.size(); byte += 4) {
    const bool goes_on = (byte & 4U) != 0;
    forms[byte] = {.size = static_cast<std::uint8_t>(goes_on ? 2 : 1),
                   .low_cycles = static_cast<std::uint8_t>(byte >> 3U),
                   .high_cycles = static_cast<std::uint8_t>(goes_on ? 0xfe : 0),
                   .came_added = all_came};
  }
  forms[0x2d] = {.kept = ~std::uint64_t{0} << 16U, .size = 3, .branches = 1};
  forms[0x4d] = {.kept = ~std::uint64_t{0} << 32U, .size = 5, .branches = 1};
  forms[0x6d] = {.kept = 0, .size = 7, .extend = 16, .branches = 1};
  forms[0x8d] = {.kept = ~std::uint64_t{0} << 48U, .size = 7, .branches = 1};
  forms[0xcd] = {.kept = 0, .size = 9, .branches = 1};
  return forms;
}();

/// The forms' sizes again. Each packet waits for the size of the one before, and this is the quickest way to it.
inline constexpr std::array<std::uint8_t, 256> packet_sizes = [] {
  std::array<std::uint8_t, 256> sizes{};
  for (std::size_t byte = 0; byte < sizes.size(); ++byte) sizes[byte] = packet_forms[byte].size;
  return sizes;
}();

}  // namespace hodo::pt
