#include "pt/clock.hpp"

#include <algorithm>

#include "base/core/ids.hpp"

namespace hodo::pt {
namespace {

constexpr Tsc tsc_packet_range = Tsc{1} << 56;
/// A TSC packet can trail the MTCs around it by less than this.
constexpr Tsc tsc_slip = 0x10000;
/// A measured cycle that is longer than the core ratio allows by this much spans a stop of the clock.
constexpr double longest_cycle_factor = 1.25;
/// An MTC is due long before this many bytes; the limit keeps damaged traces from costing quadratic time.
constexpr std::size_t rate_lookahead_limit = 1 << 18;

bool stops_the_clock(PacketType type) {
  switch (type) {
    case PacketType::tsc:
    case PacketType::tma:
    case PacketType::tip_pgd:
    case PacketType::stop:
    case PacketType::exstop:
    case PacketType::mwait:
    case PacketType::pwre:
    case PacketType::pwrx:
    case PacketType::ovf:
    case PacketType::bad:
    case PacketType::end: return true;
    default: return false;
  }
}

}  // namespace

Tsc widen_tsc(std::uint64_t low_bits, Tsc reference) {
  const Tsc tsc = low_bits | (reference & ~(tsc_packet_range - 1));
  if (tsc < reference && reference - tsc > tsc_packet_range / 2) return tsc + tsc_packet_range;
  if (tsc > reference && tsc - reference > tsc_packet_range / 2 && tsc >= tsc_packet_range) {
    return tsc - tsc_packet_range;
  }
  return tsc;
}

void Clock::advance(const Packet& packet, bool after_cyc, const PacketReader& ahead) {
  if (packet.type == PacketType::cbr) return take_cbr(static_cast<std::uint8_t>(packet.payload));
  if (packet.type == PacketType::cyc) return take_cyc(packet.payload);
  if (!timing_.enabled) return;
  if (packet.type == PacketType::tma) return take_tma(packet.payload);
  if (packet.type == PacketType::tsc) {
    take_tsc(packet.payload);
    if (after_cyc) anchor_cycles();
  } else if (take_mtc(static_cast<std::uint32_t>(packet.payload), after_cyc)) {
    measure_rate(0, false, ahead);
  }
}

bool Clock::take_mtc(std::uint32_t mtc, bool after_cyc) {
  if (!crystal_.known) return false;
  saw_mtc_ = true;
  now_ = std::max(now_, mtc_time(crystal_, mtc));
  derive_cycles();
  if (after_cyc) anchor_cycles();
  return after_cyc;
}

Clock::Pace Clock::pace() const {
  if (anchor_ == 0) return {.now = now_};
  return {now_, anchor_, cycles_since_anchor_, measured_rate_ > 0 ? measured_rate_ : nominal_rate()};
}

void Clock::set_tracing(bool tracing) {
  if (tracing && !tracing_) {
    derived_from_ = now_;
    derived_base_ = cycles_;
  }
  tracing_ = tracing;
}

Tsc Clock::estimate_ticks(std::uint64_t instructions) const {
  if (now_ == 0) return 0;
  if (core_ratio_ == 0 || timing_.nominal_ratio == 0) return 2 * instructions;
  return 2 * instructions * timing_.nominal_ratio / core_ratio_;
}

Tsc Clock::resolution() const {
  if (saw_cyc_ && anchor_ != 0 && (measured_rate_ > 0 || nominal_rate() > 0)) return 1;
  return saw_mtc_ ? crystal_to_tsc(std::uint64_t{1} << timing_.mtc_period) : 0;
}

void Clock::take_tsc(std::uint64_t low_bits) {
  crystal_.known = false;
  if (now_ == 0) {
    now_ = last_tsc_ = widen_tsc(low_bits, reference_);
    derived_from_ = now_;
    return;
  }
  last_tsc_ = low_bits | (now_ & ~(tsc_packet_range - 1));
  if (last_tsc_ < now_ && now_ - last_tsc_ >= tsc_slip) {
    const bool wrapped =
        reference_ != 0 ? last_tsc_ + tsc_packet_range < reference_ : now_ - last_tsc_ > tsc_packet_range / 2;
    if (wrapped) last_tsc_ += tsc_packet_range;
  }
  now_ = std::max(now_, last_tsc_);
}

void Clock::take_tma(std::uint64_t payload) {
  if (timing_.tsc_ratio_denominator == 0 || last_tsc_ == 0) return;
  const auto ctc = static_cast<std::uint32_t>(payload & 0xffff);
  const std::uint64_t fast_counter = payload >> 16;
  const Tsc base = last_tsc_ - fast_counter - crystal_to_tsc(ctc % (std::uint64_t{1} << timing_.mtc_period));
  crystal_ = {.base = base, .last_mtc = ctc >> timing_.mtc_period & 0xff, .known = true, .first_mtc = true};
  derive_cycles();
}

void Clock::take_cyc(std::uint64_t count) {
  saw_cyc_ = true;
  if (!timing_.enabled) return;
  now_ = pace().after(count);
  cycles_since_anchor_ += count;
  if (tracing_) cycles_ += count;
}

void Clock::take_cbr(std::uint8_t ratio) {
  if (ratio == core_ratio_) return;
  core_ratio_ = ratio;
  anchor_cycles();
  derived_from_ = now_;
  derived_base_ = cycles_;
}

Tsc Clock::mtc_time(Crystal& crystal, std::uint32_t mtc) const {
  // A TMA has 16 bits of the crystal count, so with a long period it lacks the MTC's top bits.
  if (crystal.first_mtc && timing_.mtc_period > 8) {
    const std::uint32_t first_missing_bit = 1U << (16 - timing_.mtc_period);
    crystal.last_mtc |= mtc & ~(first_missing_bit - 1);
    if (crystal.last_mtc >= mtc) crystal.last_mtc = (crystal.last_mtc - first_missing_bit) & 0xff;
  }
  crystal.first_mtc = false;
  const std::uint64_t periods = ((mtc - crystal.last_mtc - 1) & 0xff) + 1;
  crystal.elapsed += periods << timing_.mtc_period;
  crystal.last_mtc = mtc;
  return crystal.base + crystal_to_tsc(crystal.elapsed);
}

Tsc Clock::crystal_to_tsc(std::uint64_t crystal_ticks) const {
  // A wide division is slow, and this one is made at every MTC.
  if (crystal_ticks <= UINT32_MAX) return crystal_ticks * timing_.tsc_ratio_numerator / timing_.tsc_ratio_denominator;
  return static_cast<Tsc>(Uint128{crystal_ticks} * timing_.tsc_ratio_numerator / timing_.tsc_ratio_denominator);
}

double Clock::nominal_rate() const {
  return core_ratio_ == 0 ? 0 : static_cast<double>(timing_.nominal_ratio) / core_ratio_;
}

void Clock::measure_rate(std::uint64_t cycles, bool after_cyc, PacketReader ahead) {
  Crystal crystal = crystal_;
  for (const std::size_t limit = ahead.position() + rate_lookahead_limit; ahead.position() < limit;) {
    cycles += ahead.skip_branches(limit, after_cyc);
    const Packet packet = ahead.next_after_padding();
    if (stops_the_clock(packet.type)) break;
    if (packet.type == PacketType::cbr && (packet.payload & 0xff) != core_ratio_) break;
    if (packet.type == PacketType::cyc) cycles += packet.payload;
    if (packet.type == PacketType::mtc) {
      const Tsc then = mtc_time(crystal, static_cast<std::uint32_t>(packet.payload));
      if (then < now_ || (after_cyc && cycles == 0)) break;
      if (after_cyc) {
        const double rate = static_cast<double>(then - now_) / static_cast<double>(cycles);
        measured_rate_ = nominal_rate() > 0 && rate / nominal_rate() > longest_cycle_factor ? 0 : rate;
        break;
      }
    }
    after_cyc = packet.type == PacketType::cyc;
  }
}

void Clock::anchor_cycles() {
  anchor_ = now_;
  cycles_since_anchor_ = 0;
  measured_rate_ = 0;
}

void Clock::derive_cycles() {
  if (saw_cyc_ || !tracing_ || timing_.nominal_ratio == 0 || now_ <= derived_from_) return;
  const double cycles_per_tick = core_ratio_ / static_cast<double>(timing_.nominal_ratio);
  cycles_ = std::max(cycles_, derived_base_ + scale(now_ - derived_from_, cycles_per_tick));
}

}  // namespace hodo::pt
