#pragma once

#include <intel-pt.h>

#include <cstdint>
#include <deque>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "pt/decoder.hpp"
#include "trace/flow/summarize.hpp"

namespace hodo::pt::test {

/// Writes packets with libipt's encoder, so that the tests do not share the decoder's idea of them.
class TraceBuilder {
 public:
  TraceBuilder& packet(pt_packet_type type, decltype(pt_packet::payload) payload = {});
  TraceBuilder& raw(std::initializer_list<unsigned> bytes);

  /// A PSB+; tracing is on if `address` is not 0, and there is a TSC if `tsc` is not.
  TraceBuilder& sync(Address address = 0, Tsc tsc = 0);
  /// "TNT": taken, not taken, taken. More than six make a long TNT.
  TraceBuilder& tnt(std::string_view bits);
  /// An address of 0 is suppressed.
  TraceBuilder& ip(pt_packet_type type, Address address, pt_ip_compression compression = pt_ipc_sext_48);
  TraceBuilder& tip(Address address) { return ip(ppt_tip, address); }
  TraceBuilder& fup(Address address) { return ip(ppt_fup, address); }
  TraceBuilder& enable(Address address) { return ip(ppt_tip_pge, address); }
  TraceBuilder& disable(Address address = 0) { return ip(ppt_tip_pgd, address); }
  TraceBuilder& mode(pt_exec_mode mode);
  TraceBuilder& tsx(bool inside, bool aborted = false);
  TraceBuilder& tsc(Tsc value) { return packet(ppt_tsc, {.tsc = {value}}); }
  TraceBuilder& tma(std::uint16_t ctc, std::uint16_t fast_counter) {
    return packet(ppt_tma, {.tma = {ctc, fast_counter}});
  }
  TraceBuilder& mtc(std::uint8_t value) { return packet(ppt_mtc, {.mtc = {value}}); }
  TraceBuilder& cyc(std::uint64_t cycles) { return packet(ppt_cyc, {.cyc = {cycles}}); }
  TraceBuilder& cbr(std::uint8_t ratio) { return packet(ppt_cbr, {.cbr = {ratio}}); }

  [[nodiscard]] Bytes bytes() const { return std::as_bytes(std::span{bytes_}); }

 private:
  std::vector<std::uint8_t> bytes_;
};

/// Code in memory.
class Memory final : public CodeSource {
 public:
  struct Image {
    Address start = 0;
    std::vector<std::uint8_t> bytes;
    std::string name;
  };

  /// Each image is one function, called `name`.
  Memory& add(Address start, std::vector<std::uint8_t> bytes, std::string name = {});
  Memory& trace_only(Address start, Address end);

  [[nodiscard]] const std::deque<Image>& images() const { return images_; }
  [[nodiscard]] std::optional<CodeRegion> region_at(Address address) const override;
  [[nodiscard]] bool is_filtered_out(Address address) const override;
  [[nodiscard]] FunctionName function_at(Address address) const override;

 private:
  [[nodiscard]] const Image* image_at(Address address) const;

  std::deque<Image> images_;
  Address filter_start_ = 0;
  Address filter_end_ = ~Address{0};
};

struct Decoded {
  std::vector<Address> addresses;
  std::vector<Tsc> times;            ///< Of each instruction.
  std::vector<std::uint16_t> flags;  ///< Of each instruction; 0 unless it is a taken branch.
  std::vector<FlowEvent> events;

  [[nodiscard]] std::vector<FlowEvent> events_of(FlowEvent::Kind kind) const;
  [[nodiscard]] std::vector<GapCause> gaps() const;
};

/// Decodes the segments one after another.
Decoded decode(std::span<const Bytes> pieces, const CodeSource& code, const Config& config, std::size_t segment_size,
               std::size_t cache_limit = PathCache::default_memory_limit);
Decoded decode(const TraceBuilder& trace, const CodeSource& code, const Config& config = {});

/// What `hodo trace` makes of one queue's packets.
trace::Summary summary_of(Bytes bytes, const CodeSource& code, const Config& config = {},
                          const trace::SummaryOptions& options = {});

/// What libipt's instruction decoder makes of the trace, up to its end or first error.
struct Reference {
  std::vector<Address> addresses;
  std::string error;
};
Reference decode_with_libipt(Bytes trace, const Memory& memory);

}  // namespace hodo::pt::test
