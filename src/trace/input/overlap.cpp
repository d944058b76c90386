#include "trace/input/overlap.hpp"

#include <algorithm>
#include <optional>

#include "pt/clock.hpp"
#include "pt/packet.hpp"

namespace hodo::trace {
namespace {

/// Records are padded to a multiple of eight bytes.
constexpr std::size_t max_padding = 7;

std::size_t next_psb(Bytes trace, std::size_t psb) { return pt::find_psb(trace, psb + pt::psb_size); }

std::optional<pt::Tsc> tsc_after_psb(Bytes trace, std::size_t psb) {
  for (pt::PacketReader reader{trace, psb + pt::psb_size};;) {
    const pt::Packet packet = reader.next_after_padding();
    switch (packet.type) {
      case pt::PacketType::tsc:
        // One that ends where padding may begin could have been cut short.
        return reader.position() + max_padding <= trace.size() ? std::optional{packet.payload} : std::nullopt;
      case pt::PacketType::psb:
      case pt::PacketType::psbend:
      case pt::PacketType::bad:
      case pt::PacketType::end: return std::nullopt;
      default: break;
    }
  }
}

/// Whether `later` has the earlier snapshot's `tail` at `position`.
std::optional<Overlap> continuation(Bytes tail, Bytes later, std::size_t position) {
  const Bytes rest = later.subspan(position);
  const auto same =
      static_cast<std::size_t>(std::mismatch(tail.begin(), tail.end(), rest.begin(), rest.end()).first - tail.begin());
  const std::size_t padding = tail.size() - same;
  if (padding > max_padding || as_text(tail.last(padding)).find_first_not_of('\0') != std::string_view::npos) {
    return std::nullopt;
  }
  return Overlap{position + same, true, padding};
}

Overlap overlap_by_bytes(Bytes earlier, Bytes later, std::size_t first) {
  for (std::size_t psb = pt::find_psb(earlier); psb < earlier.size(); psb = next_psb(earlier, psb)) {
    // The start of one PSB+ looks like that of any other, so only a whole one is evidence.
    constexpr std::string_view psbend = "\x02\x23";
    if (as_text(earlier).find(psbend, psb) == std::string_view::npos) break;
    if (const auto found = continuation(earlier.subspan(psb), later, first)) return *found;
  }
  return {first};
}

Overlap overlap_by_time(Bytes earlier, Bytes later, std::size_t first) {
  std::optional<pt::Tsc> last_tsc;
  Bytes tail;
  for (std::size_t psb = pt::find_psb(earlier); psb < earlier.size(); psb = next_psb(earlier, psb)) {
    if (const auto tsc = tsc_after_psb(earlier, psb)) {
      last_tsc = tsc;
      tail = earlier.subspan(psb);
    }
  }
  if (!last_tsc) return overlap_by_bytes(earlier, later, first);

  // Lifted clear of 0, so that a counter that has wrapped still compares as later.
  const pt::Tsc reference = *last_tsc + (pt::Tsc{1} << 60U);
  for (std::size_t psb = first; psb < later.size(); psb = next_psb(later, psb)) {
    const auto tsc = tsc_after_psb(later, psb);
    if (tsc && pt::widen_tsc(*tsc, reference) > reference) return {psb};
    if (tsc != last_tsc) continue;
    if (const auto found = continuation(tail, later, psb)) return *found;
  }
  return {later.size()};
}

}  // namespace

Overlap find_overlap(Bytes earlier, Bytes later, bool has_tsc) {
  const std::size_t first = pt::find_psb(later);
  if (first == later.size()) return {first};
  return has_tsc ? overlap_by_time(earlier, later, first) : overlap_by_bytes(earlier, later, first);
}

}  // namespace hodo::trace
