#pragma once

#include <algorithm>
#include <cstdint>

#include "pt/config.hpp"
#include "pt/packet.hpp"

namespace hodo::pt {

/// Extends the 56 bits of a TSC packet to the 64-bit value nearest `reference`.
[[nodiscard]] Tsc widen_tsc(std::uint64_t low_bits, Tsc reference);

/// Damaged traces can give any value, and converting one that is out of range is undefined.
[[nodiscard]] inline std::uint64_t scale(std::uint64_t count, double rate) {
  const auto amount = static_cast<double>(static_cast<std::int64_t>(count & INT64_MAX));  // Signed is one instruction.
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(std::min(amount * rate, 0x1p62)));
}

/// Follows TSC, TMA, MTC, CYC and CBR packets. Its time never runs backwards.
class Clock {
 public:
  /// How cycles move the clock until the next timing packet of another kind.
  struct Pace {
    Tsc now = 0;
    Tsc anchor = 0;
    std::uint64_t cycles_since_anchor = 0;
    double rate = 0;

    [[nodiscard]] Tsc after(std::uint64_t cycles) const {
      return std::max(now, anchor + scale(cycles_since_anchor + cycles, rate));
    }
  };

  /// `reference` is a TSC taken soon after the trace was written, or 0.
  Clock(const Timing& timing, Tsc reference) : timing_{timing}, reference_{reference} {}

  /// Takes a timing packet. `after_cyc`: the packet before it was a CYC. `ahead` stands just after it.
  void advance(const Packet& packet, bool after_cyc, const PacketReader& ahead);
  /// The same for any number of CYCs.
  void take_cyc(std::uint64_t count);
  /// The same for an MTC. If it returns true, `measure_rate` must come before any other timing packet.
  [[nodiscard]] bool take_mtc(std::uint32_t mtc, bool after_cyc);
  /// Finds the length of a cycle up to the next MTC. `cycles` have been read since the last, up to `ahead`.
  void measure_rate(std::uint64_t cycles, bool after_cyc, PacketReader ahead);
  [[nodiscard]] Pace pace() const;
  /// MTCs mean nothing until the next TMA.
  void lose_crystal() { crystal_.known = false; }
  /// Cycles count only while tracing is on.
  void set_tracing(bool tracing);

  [[nodiscard]] Tsc now() const { return now_; }
  [[nodiscard]] Tsc last_tsc_packet() const { return last_tsc_; }
  /// Core cycles traced: from CYC packets, or without them from the time and the core ratio.
  [[nodiscard]] std::uint64_t cycles() const { return cycles_; }
  [[nodiscard]] bool counts_cycles() const { return saw_cyc_; }
  [[nodiscard]] std::uint8_t core_ratio() const { return core_ratio_; }
  /// The ticks that `instructions` take at two cycles each.
  [[nodiscard]] Tsc estimate_ticks(std::uint64_t instructions) const;
  /// The step in which time has been seen to advance: 1 with CYC, the MTC period, or 0 with TSC alone.
  [[nodiscard]] Tsc resolution() const;

 private:
  struct Crystal {
    Tsc base = 0;
    std::uint64_t elapsed = 0;
    std::uint32_t last_mtc = 0;
    bool known = false;
    bool first_mtc = false;
  };

  void take_tsc(std::uint64_t low_bits);
  void take_tma(std::uint64_t payload);
  void take_cbr(std::uint8_t ratio);
  [[nodiscard]] Tsc mtc_time(Crystal& crystal, std::uint32_t mtc) const;
  [[nodiscard]] Tsc crystal_to_tsc(std::uint64_t crystal_ticks) const;
  [[nodiscard]] double nominal_rate() const;
  void anchor_cycles();
  void derive_cycles();

  Timing timing_;
  Tsc reference_;
  Tsc now_ = 0;
  Tsc last_tsc_ = 0;
  Crystal crystal_;
  Tsc anchor_ = 0;
  std::uint64_t cycles_since_anchor_ = 0;
  double measured_rate_ = 0;  ///< Ticks per cycle up to the next MTC, or 0.
  std::uint64_t cycles_ = 0;
  Tsc derived_from_ = 0;
  std::uint64_t derived_base_ = 0;
  std::uint8_t core_ratio_ = 0;
  bool tracing_ = false;
  bool saw_cyc_ = false;
  bool saw_mtc_ = false;
};

}  // namespace hodo::pt
