#include "trace/summary/dump.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "base/core/parallel_text.hpp"
#include "pt/segment.hpp"
#include "trace/summary/summary.hpp"

namespace hodo::trace {
namespace {

constexpr std::size_t segment_size_for_dump = std::size_t{64} << 10U;

/// As in Intel's tools.
std::string_view name_of(pt::PacketType type) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"pad",    "tnt.8",  "tnt.64", "tip",  "tip.pge", "tip.pgd", "fup", "mode.exec", "mode.tsx", "pip", "vmcs",
       "psb",    "psbend", "ovf",    "stop", "tsc",     "tma",     "mtc", "cyc",       "cbr",      "mnt", "ptw",
       "exstop", "mwait",  "pwre",   "pwrx", "bbp",     "bip",     "bep", "cfe",       "evd",      "bad", "end"});
  static_assert(names.size() == static_cast<std::size_t>(pt::PacketType::end) + 1);
  return names[static_cast<std::size_t>(type)];
}

void append_hex(TextBuffer& out, std::string_view label, std::uint64_t value) {
  out.append(label);
  out.append("0x");
  out.hex(value);
}

void append_fields(TextBuffer& out, const pt::Packet& packet, pt::Address& last_ip) {
  const std::uint64_t payload = packet.payload;
  const std::string_view fup = packet.detail != 0 ? " fup" : "";
  switch (packet.type) {
    case pt::PacketType::tnt_8:
    case pt::PacketType::tnt_64:
      out.append(' ');
      for (std::uint64_t bit = std::bit_floor(payload) >> 1; bit != 0; bit >>= 1) {
        out.append((payload & bit) != 0 ? 'T' : 'N');
      }
      return;
    case pt::PacketType::tip:
    case pt::PacketType::tip_pge:
    case pt::PacketType::tip_pgd:
    case pt::PacketType::fup:
      if (packet.compression() == pt::IpCompression::suppressed) return out.append(" suppressed");
      last_ip = packet.address(last_ip);
      return append_hex(out, " ", last_ip);
    case pt::PacketType::mode_exec:
      out.append((payload & 1) != 0 ? " 64-bit" : (payload & 2) != 0 ? " 32-bit" : " 16-bit");
      return out.append((payload & 4) != 0 ? " interrupts-on" : "");
    case pt::PacketType::mode_tsx:
      return out.append((payload & 2) != 0 ? " abort" : (payload & 1) != 0 ? " inside" : " outside");
    case pt::PacketType::pip: append_hex(out, " cr3=", payload); return out.append(packet.detail != 0 ? " guest" : "");
    case pt::PacketType::tma: return out.print(" ctc={:#x} fc={:#x}", payload & 0xffff, payload >> 16);
    case pt::PacketType::cbr: return append_hex(out, " ", payload & 0xff);
    case pt::PacketType::ptw: append_hex(out, " ", payload); return out.append(fup);
    case pt::PacketType::exstop:
    case pt::PacketType::bep: return out.append(fup);
    case pt::PacketType::cfe: return out.print(" type={} vector={}{}", payload & 0x1f, payload >> 8, fup);
    case pt::PacketType::bip:
    case pt::PacketType::evd: return out.print(" id={} {:#x}", packet.detail, payload);
    case pt::PacketType::psb: last_ip = 0; return;
    case pt::PacketType::psbend:
    case pt::PacketType::ovf:
    case pt::PacketType::stop:
    case pt::PacketType::bad: return;
    default: return append_hex(out, " ", payload);
  }
}

struct DumpCounts {
  std::atomic<std::uint64_t> packets{0};
  std::atomic<std::uint64_t> bad_packets{0};
  std::atomic<std::uint64_t> bytes_before_sync{0};
};

void dump_segment(const pt::Segment& segment, std::string_view prefix, TextBuffer& out, DumpCounts& counts) {
  std::vector<std::byte> storage;
  const Bytes bytes = join_pieces(segment, storage).first(segment.end);
  pt::PacketReader reader{bytes, segment.continues ? segment.begin : pt::find_psb(bytes)};
  if (!segment.continues && as_text(bytes).find_first_not_of('\0') < reader.position()) {
    counts.bytes_before_sync += reader.position();
  }
  pt::Address last_ip = 0;
  std::uint64_t packets = 0;
  for (pt::Packet packet = reader.next(); packet.type != pt::PacketType::end; packet = reader.next_after_padding()) {
    ++packets;
    out.append(prefix);
    out.hex(segment.stream_offset + reader.position() - packet.size, 12, '0');
    out.append("  ");
    out.append(name_of(packet.type));
    append_fields(out, packet, last_ip);
    out.append('\n');
    if (packet.type != pt::PacketType::bad) continue;
    ++counts.bad_packets;
    reader.seek(pt::find_psb(bytes, reader.position()));
  }
  counts.packets += packets;
}

}  // namespace

std::uint64_t dump_packets(const pt::Trace& trace, unsigned threads, const std::function<void(std::string_view)>& write,
                           Ledger& ledger) {
  const bool many_queues = std::any_of(trace.streams.begin(), trace.streams.end(), [&](const pt::Stream& stream) {
    return stream.queue != trace.streams[0].queue;
  });
  DumpCounts counts;
  for (const pt::Stream& stream : trace.streams) {
    const std::string prefix = many_queues ? std::to_string(stream.queue) + ":" : "";
    const auto segments = pt::split_stream(stream.pieces, segment_size_for_dump, stream.reference, stream.offset);
    ParallelText{threads, 0}.run(
        segments.size(),
        [&](unsigned /*worker*/, std::size_t index, TextBuffer& out) {
          dump_segment(segments[index], prefix, out, counts);
        },
        write);
  }
  Summary problems{.bytes_before_sync = counts.bytes_before_sync};
  if (counts.bad_packets != 0) problems.gaps_by_cause[pt::GapCause::bad_packet] = counts.bad_packets;
  problems.add_warnings(ledger);
  return counts.packets;
}

}  // namespace hodo::trace
