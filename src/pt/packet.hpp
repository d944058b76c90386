#pragma once

#include <cstddef>
#include <cstdint>

#include "pt/config.hpp"

namespace hodo::pt {

/// The packets of the Intel SDM, volume 3, "Trace Packets and Data Types".
enum class PacketType : std::uint8_t {
  pad,
  tnt_8,   ///< payload: the bits, oldest highest, under a leading 1.
  tnt_64,  ///< As tnt_8.
  tip,     ///< For the four IP packets, detail: the IpCompression; payload: the bytes as sent.
  tip_pge,
  tip_pgd,
  fup,
  mode_exec,  ///< payload: CS.L, CS.D and IF in bits 0 to 2.
  mode_tsx,   ///< payload: InTX and TXAbort in bits 0 and 1.
  pip,        ///< payload: CR3; detail: 1 in a guest.
  vmcs,
  psb,
  psbend,
  ovf,
  stop,
  tsc,
  tma,  ///< payload: CTC in bits 0 to 15, the fast counter from bit 16; detail: 1 if reserved bits are set.
  mtc,
  cyc,
  cbr,
  mnt,
  ptw,  ///< For ptw, exstop, bep and cfe, detail: 1 if a FUP follows.
  exstop,
  mwait,
  pwre,
  pwrx,
  bbp,
  bip,  ///< detail: the item's id.
  bep,
  cfe,  ///< payload: the type in bits 0 to 4, the vector from bit 8.
  evd,  ///< detail: the type.
  bad,  ///< Not a packet; its size is 1.
  end,  ///< The bytes ran out, perhaps inside a packet; its size is 0.
};

enum class IpCompression : std::uint8_t { suppressed = 0, low_16 = 1, low_32 = 2, signed_48 = 3, low_48 = 4, full = 6 };

inline constexpr std::size_t psb_size = 16;
/// Taken/not-taken bits, oldest highest, under a leading 1.
inline constexpr std::uint8_t no_bits = 1;

struct Packet {
  PacketType type = PacketType::end;
  std::uint8_t size = 0;
  std::uint8_t detail = 0;
  std::uint64_t payload = 0;

  [[nodiscard]] IpCompression compression() const { return static_cast<IpCompression>(detail); }
  /// The address in an IP packet that has one, given the address in the one before.
  [[nodiscard]] Address address(Address last) const;
  /// Whether the packet only tells the time, and so may come between any two others.
  [[nodiscard]] bool is_timing() const { return type >= PacketType::tsc && type <= PacketType::cbr; }
};

/// A position in trace bytes. Copy it to look ahead.
class PacketReader {
 public:
  PacketReader() = default;
  explicit PacketReader(Bytes bytes, std::size_t position = 0) : bytes_{bytes}, position_{position} {}

  [[nodiscard]] Packet next();
  [[nodiscard]] Packet next_after_padding();
  /// For those who only follow the clock: passes over short TNTs, TIPs and short CYCs that start before `end`, and
  /// returns the cycles. `after_cyc` says whether the last packet is a CYC.
  [[nodiscard]] std::uint64_t skip_branches(std::size_t end, bool& after_cyc);

  [[nodiscard]] Bytes bytes() const { return bytes_; }
  [[nodiscard]] std::size_t position() const { return position_; }
  /// Inside a PEBS block, some first bytes of a short TNT start a BIP instead.
  [[nodiscard]] bool in_block() const { return block_item_size_ != 0; }
  void seek(std::size_t position) {
    position_ = position;
    block_item_size_ = 0;
  }

 private:
  Bytes bytes_;
  std::size_t position_ = 0;
  std::uint8_t block_item_size_ = 0;
};

/// The offset of the first PSB at or after `from`, or the size of `bytes` if there is none.
[[nodiscard]] std::size_t find_psb(Bytes bytes, std::size_t from = 0);

}  // namespace hodo::pt
