#include "pt/packet.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/core/arithmetic.hpp"
#include "pt/packet_forms.hpp"

namespace hodo::pt {
namespace {

constexpr std::string_view psb_pattern = "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82";
constexpr Packet not_a_packet{PacketType::bad, 1};
constexpr Packet out_of_bytes{};

unsigned byte_at(Bytes bytes, std::size_t index) { return std::to_integer<unsigned>(bytes[index]); }

/// A packet of `size` bytes, whose payload is all that follows its `header` bytes.
Packet fixed_packet(Bytes bytes, PacketType type, unsigned header, unsigned size, unsigned detail = 0) {
  if (bytes.size() < size) return out_of_bytes;
  std::uint64_t payload = 0;
  if (bytes.size() >= header + sizeof payload && size - header < sizeof payload) {
    payload = load<std::uint64_t>(&bytes[header]) & ~(~std::uint64_t{0} << 8 * (size - header));
  } else {
    std::memcpy(&payload, bytes.data() + header, size - header);
  }
  return {type, static_cast<std::uint8_t>(size), static_cast<std::uint8_t>(detail), payload};
}

Packet ip_packet(Bytes bytes, PacketType type) {
  constexpr std::array<unsigned, 8> sizes{1, 3, 5, 7, 7, 0, 9, 0};
  const unsigned compression = byte_at(bytes, 0) >> 5;
  return sizes[compression] == 0 ? not_a_packet : fixed_packet(bytes, type, 1, sizes[compression], compression);
}

Packet cyc_packet(Bytes bytes) {
  Packet packet{PacketType::cyc, 1, 0, byte_at(bytes, 0) >> 3};
  bool more = (byte_at(bytes, 0) & 4) != 0;
  for (unsigned shift = 5; more; shift += 7) {
    if (shift >= 64) return not_a_packet;
    if (packet.size == bytes.size()) return out_of_bytes;
    const std::uint64_t byte = byte_at(bytes, packet.size++);
    packet.payload |= byte >> 1 << shift;
    more = (byte & 1) != 0;
  }
  return packet;
}

Packet mode_packet(Bytes bytes) {
  if (bytes.size() < 2) return out_of_bytes;
  const unsigned leaf = byte_at(bytes, 1) >> 5;
  if (leaf > 1) return not_a_packet;
  return {leaf == 0 ? PacketType::mode_exec : PacketType::mode_tsx, 2, 0, byte_at(bytes, 1) & 0x1f};
}

Packet extended_packet(Bytes bytes) {
  if (bytes.size() < 2) return out_of_bytes;
  const unsigned opcode = byte_at(bytes, 1);
  const auto packet_of = [&](PacketType type, unsigned size, unsigned detail = 0) {
    return fixed_packet(bytes, type, 2, size, detail);
  };
  switch (opcode) {
    case 0x82:
      if (!psb_pattern.starts_with(as_text(bytes).substr(0, psb_size))) return not_a_packet;
      return bytes.size() < psb_size ? out_of_bytes : Packet{PacketType::psb, psb_size};
    case 0x23: return packet_of(PacketType::psbend, 2);
    case 0xf3: return packet_of(PacketType::ovf, 2);
    case 0x83: return packet_of(PacketType::stop, 2);
    case 0x03: return packet_of(PacketType::cbr, 4);
    case 0xa3: {
      const Packet packet = packet_of(PacketType::tnt_64, 8);
      return packet.size != 0 && packet.payload == 0 ? not_a_packet : packet;
    }
    case 0x43: {
      Packet packet = packet_of(PacketType::pip, 8);
      packet.detail = packet.payload & 1;
      packet.payload = packet.payload >> 1 << 5;
      return packet;
    }
    case 0xc8: {
      Packet packet = packet_of(PacketType::vmcs, 7);
      packet.payload <<= 12;
      return packet;
    }
    case 0x73: {
      Packet packet = packet_of(PacketType::tma, 7);
      packet.detail = (packet.payload & 0xfe'00'ff'0000) != 0;
      packet.payload = (packet.payload & 0xffff) | (packet.payload >> 24 & 0x1ff) << 16;
      return packet;
    }
    case 0xc3:
      if (bytes.size() > 2 && byte_at(bytes, 2) != 0x88) return not_a_packet;
      return fixed_packet(bytes, PacketType::mnt, 3, 11);
    case 0x12:
    case 0x92: return packet_of(PacketType::ptw, 6, opcode >> 7);
    case 0x32:
    case 0xb2: return packet_of(PacketType::ptw, 10, opcode >> 7);
    case 0x62:
    case 0xe2: return packet_of(PacketType::exstop, 2, opcode >> 7);
    case 0xc2: return packet_of(PacketType::mwait, 10);
    case 0x22: return packet_of(PacketType::pwre, 4);
    case 0xa2: return packet_of(PacketType::pwrx, 7);
    case 0x63: return packet_of(PacketType::bbp, 3);
    case 0x33:
    case 0xb3: return packet_of(PacketType::bep, 2, opcode >> 7);
    case 0x13: {
      Packet packet = packet_of(PacketType::cfe, 4);
      packet.detail = packet.payload >> 7 & 1;
      packet.payload &= 0xff1f;
      return packet;
    }
    case 0x53: return fixed_packet(bytes, PacketType::evd, 3, 11, bytes.size() > 2 ? byte_at(bytes, 2) & 0x3f : 0);
    default: return not_a_packet;
  }
}

Packet parse_packet(Bytes bytes, unsigned block_item_size) {
  if (bytes.empty()) return out_of_bytes;
  const unsigned first = byte_at(bytes, 0);
  if ((first & 1) == 0) {
    if (first == 0) return {PacketType::pad, 1};
    if (first == 2) return extended_packet(bytes);
    if (block_item_size != 0 && (first & 7) == 4) {
      return fixed_packet(bytes, PacketType::bip, 1, 1 + block_item_size, first >> 3);
    }
    return {PacketType::tnt_8, 1, 0, first >> 1};
  }
  if ((first & 2) != 0) return cyc_packet(bytes);
  switch (first & 0x1f) {
    case 0x0d: return ip_packet(bytes, PacketType::tip);
    case 0x11: return ip_packet(bytes, PacketType::tip_pge);
    case 0x01: return ip_packet(bytes, PacketType::tip_pgd);
    case 0x1d: return ip_packet(bytes, PacketType::fup);
    default: break;
  }
  if (first == 0x59) return fixed_packet(bytes, PacketType::mtc, 1, 2);
  if (first == 0x19) return fixed_packet(bytes, PacketType::tsc, 1, 8);
  return first == 0x99 ? mode_packet(bytes) : not_a_packet;
}

bool may_be_inside_block(const Packet& packet) {
  switch (packet.type) {
    case PacketType::pad:
    case PacketType::bip:
    case PacketType::fup:
    case PacketType::mnt:
    case PacketType::exstop:
    case PacketType::pwre:
    case PacketType::pwrx: return true;
    default: return packet.is_timing();
  }
}

}  // namespace

Address Packet::address(Address last) const {
  switch (compression()) {
    case IpCompression::low_16: return (last >> 16 << 16) | payload;
    case IpCompression::low_32: return (last >> 32 << 32) | payload;
    case IpCompression::low_48: return (last >> 48 << 48) | payload;
    case IpCompression::signed_48: return static_cast<Address>(static_cast<std::int64_t>(payload << 16) >> 16);
    default: return payload;
  }
}

Packet PacketReader::next() {
  const Packet packet = parse_packet(bytes_.subspan(position_), block_item_size_);
  position_ += packet.size;
  if (packet.type == PacketType::bbp) {
    block_item_size_ = (packet.payload & 0x80) != 0 ? 4 : 8;
  } else if (in_block() && !may_be_inside_block(packet)) {
    block_item_size_ = 0;
  }
  return packet;
}

Packet PacketReader::next_after_padding() {
  while (position_ < bytes_.size() && bytes_[position_] == std::byte{0}) ++position_;
  return next();
}

std::uint64_t PacketReader::skip_branches(std::size_t end, bool& after_cyc) {
  if (in_block()) return 0;
  end = std::min(end, less_by(bytes_.size(), PacketForm::reach));
  std::uint64_t cycles = 0;
  unsigned cycs = after_cyc ? 1 : 0;
  std::size_t at = position_;
  // Most traces have no CYC, and are read faster without looking for one.
  for (std::size_t size = 0; at < end && (size = packet_sizes[byte_at(bytes_, at)]) != 0; at += size)
    cycs &= packet_forms[byte_at(bytes_, at)].branches - 1U;
  while (at < end) {
    const auto word = load<std::uint32_t>(&bytes_[at]);
    const CycForm& cyc = cyc_forms[byte_at(bytes_, at)];
    const auto first = byte_at(bytes_, at + cyc.size);
    const std::size_t size = std::size_t{cyc.size} + packet_sizes[first];
    if (size == 0 || cyc.is_irregular(word)) break;
    cycles += cyc.cycles(word);
    cycs = (cycs | cyc.count) & (packet_forms[first].branches - 1U);
    at += size;
  }
  position_ = at;
  after_cyc = cycs != 0;
  return cycles;
}

std::size_t find_psb(Bytes bytes, std::size_t from) {
  if (from >= bytes.size()) return bytes.size();
  const void* found = ::memmem(&bytes[from], bytes.size() - from, psb_pattern.data(), psb_size);
  if (found == nullptr) return bytes.size();
  // The packet before a PSB may end in the same two bytes, so the PSB is the end of the repetition.
  auto offset = static_cast<std::size_t>(static_cast<const std::byte*>(found) - bytes.data());
  while (as_text(bytes.subspan(offset + psb_size)).starts_with(psb_pattern.substr(0, 2))) offset += 2;
  return offset;
}

}  // namespace hodo::pt
