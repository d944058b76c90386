#include "recorder/aux_capture.hpp"

#include <functional>
#include <string_view>
#include <utility>

#include "perfdata/format.hpp"
#include "pt/packet.hpp"

namespace hodo::recorder {

std::uint64_t read_tsc() {
#if defined(__x86_64__)
  __builtin_ia32_lfence();
  return __builtin_ia32_rdtsc();
#else
  return 0;
#endif
}

perfdata::ByteBuilder AuxCapture::take_new() {
  const kernel::RingBytes waiting = ring_.pending();
  if (waiting.empty()) return {};
  auto record = record_of(waiting.first, waiting.second, waiting.begin);
  ring_.consume(waiting.end);
  return record;
}

perfdata::ByteBuilder AuxCapture::take_snapshot() {
  // Here the driver's head is only an offset in the area. The area starts as zeros, and zeros hold no PSB, so taking
  // the part after the head first is right whether or not the trace has wrapped.
  const Bytes area = ring_.area();
  const std::size_t head = ring_.head() % area.size();
  perfdata::ByteBuilder unwrapped;
  unwrapped.put(area.subspan(head));
  unwrapped.put(area.first(head));
  const Bytes trace = unwrapped.bytes().subspan(pt::find_psb(unwrapped.bytes()));

  const std::size_t hash = std::hash<std::string_view>{}(as_text(trace));
  if (trace.empty() || std::exchange(snapshot_hash_, hash) == hash) return {};
  return record_of(trace, {}, std::exchange(snapshot_offset_, snapshot_offset_ + area.size()));
}

/// The padding is PAD packets: the kernel moves the head only between packets, or to a page boundary.
perfdata::ByteBuilder AuxCapture::record_of(Bytes first, Bytes second, std::uint64_t offset) const {
  const std::size_t size = first.size() + second.size();
  const std::size_t padding = -size % 8;
  perfdata::ByteBuilder out;
  const auto start = out.begin_record(perfdata::record_type::auxtrace);
  out.u64(size + padding);
  out.u64(offset);
  out.u64(read_tsc());
  out.u32(queue_);
  out.put(bytes_of(tid_));
  out.put(bytes_of(cpu_));
  out.u32(0);
  out.end_record(start);
  out.put(first);
  out.put(second);
  out.zeros(padding);
  return out;
}

Bytes trace_in(const perfdata::ByteBuilder& record) { return record.bytes().subspan(perfdata::auxtrace_record_size); }

}  // namespace hodo::recorder
