#include "pt/trace_builder.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>

namespace hodo::pt::test {
namespace {

pt_config config_over(std::uint8_t* bytes, std::size_t size) {
  pt_config config;
  pt_config_init(&config);
  config.begin = bytes;
  config.end = bytes + size;
  return config;
}

int read_for_libipt(std::uint8_t* buffer, std::size_t size, const pt_asid* /*space*/, std::uint64_t address,
                    void* memory) {
  const auto region = static_cast<const Memory*>(memory)->region_at(address);
  if (!region) return -pte_nomap;
  const Bytes rest = region->bytes.subspan(address - region->start);
  std::memcpy(buffer, rest.data(), std::min(size, rest.size()));
  return static_cast<int>(std::min(size, rest.size()));
}

}  // namespace

TraceBuilder& TraceBuilder::packet(pt_packet_type type, decltype(pt_packet::payload) payload) {
  std::array<std::uint8_t, 32> buffer{};
  const pt_config config = config_over(buffer.data(), buffer.size());
  const std::unique_ptr<pt_encoder, void (*)(pt_encoder*)> encoder{pt_alloc_encoder(&config), pt_free_encoder};
  const pt_packet packet{type, 0, payload};
  const int size = pt_enc_next(encoder.get(), &packet);
  if (size < 0) throw std::runtime_error{pt_errstr(pt_errcode(size))};
  bytes_.insert(bytes_.end(), buffer.begin(), buffer.begin() + size);
  return *this;
}

TraceBuilder& TraceBuilder::raw(std::initializer_list<unsigned> bytes) {
  for (const unsigned byte : bytes) bytes_.push_back(static_cast<std::uint8_t>(byte));
  return *this;
}

TraceBuilder& TraceBuilder::sync(Address address, Tsc time) {
  packet(ppt_psb);
  if (time != 0) tsc(time);
  mode(ptem_64bit);
  if (address != 0) fup(address);
  return packet(ppt_psbend);
}

TraceBuilder& TraceBuilder::tnt(std::string_view bits) {
  pt_packet_tnt tnt{static_cast<std::uint8_t>(bits.size()), 0};
  for (const char bit : bits) tnt.payload = tnt.payload << 1 | (bit == 'T' ? 1 : 0);
  return packet(bits.size() > 6 ? ppt_tnt_64 : ppt_tnt_8, {.tnt = tnt});
}

TraceBuilder& TraceBuilder::ip(pt_packet_type type, Address address, pt_ip_compression compression) {
  return packet(type, {.ip = {address == 0 ? pt_ipc_suppressed : compression, address}});
}

TraceBuilder& TraceBuilder::mode(pt_exec_mode mode) {
  return packet(ppt_mode, {.mode = {pt_mol_exec, {.exec = pt_set_exec_mode(mode)}}});
}

TraceBuilder& TraceBuilder::tsx(bool inside, bool aborted) {
  return packet(ppt_mode, {.mode = {pt_mol_tsx, {.tsx = {inside, aborted}}}});
}

Memory& Memory::add(Address start, std::vector<std::uint8_t> bytes, std::string name) {
  images_.push_back({start, std::move(bytes), std::move(name)});
  return *this;
}

Memory& Memory::trace_only(Address start, Address end) {
  filter_start_ = start;
  filter_end_ = end;
  return *this;
}

const Memory::Image* Memory::image_at(Address address) const {
  for (const Image& image : images_) {
    if (address - image.start < image.bytes.size()) return &image;
  }
  return nullptr;
}

std::optional<CodeRegion> Memory::region_at(Address address) const {
  const Image* image = image_at(address);
  if (image == nullptr) return std::nullopt;
  return CodeRegion{reinterpret_cast<std::uintptr_t>(image), image->start, std::as_bytes(std::span{image->bytes})};
}

bool Memory::is_filtered_out(Address address) const { return address < filter_start_ || address >= filter_end_; }

FunctionName Memory::function_at(Address address) const {
  const Image* image = image_at(address);
  return image != nullptr ? FunctionName{image->name, "memory", image->start, image->start} : FunctionName{};
}

std::vector<FlowEvent> Decoded::events_of(FlowEvent::Kind kind) const {
  std::vector<FlowEvent> found = events;
  std::erase_if(found, [&](const FlowEvent& event) { return event.kind != kind; });
  return found;
}

std::vector<GapCause> Decoded::gaps() const {
  std::vector<GapCause> causes;
  for (const FlowEvent& gap : events_of(FlowEvent::Kind::gap)) causes.push_back(gap.cause);
  return causes;
}

Decoded decode(std::span<const Bytes> pieces, const CodeSource& code, const Config& config, std::size_t segment_size,
               std::size_t cache_limit) {
  Decoded decoded;
  PathCache cache{config, cache_limit};
  // In two steps, as the workers cut a trace.
  std::vector<Segment> segments;
  for (const Segment& part : split_stream(pieces, 20 * segment_size))
    for_each_segment(part, segment_size, [&](Segment segment) { segments.push_back(std::move(segment)); });
  for (const Segment& segment : segments) {
    for (Decoder decoder{config, segment}; !decoder.done();) {
      const Batch batch = decoder.next(cache, code);
      for (const Step& step : batch.steps) {
        for (const Run& run : step.path->runs) {
          Address address = run.start;
          for (const std::uint8_t size : std::span{run.sizes, run.instructions}) {
            decoded.addresses.push_back(address);
            decoded.times.push_back(step.tsc);
            decoded.flags.push_back(address == run.last ? run.flags : std::uint16_t{0});
            address += size;
          }
        }
      }
      decoded.events.insert(decoded.events.end(), batch.events.begin(), batch.events.end());
    }
  }
  return decoded;
}

Decoded decode(const TraceBuilder& trace, const CodeSource& code, const Config& config) {
  const Bytes bytes = trace.bytes();
  return decode(std::span{&bytes, 1}, code, config, bytes.size());
}

trace::Summary summary_of(Bytes bytes, const CodeSource& code, const Config& config,
                          const trace::SummaryOptions& options) {
  return trace::summarize(trace::BareTrace{{.config = config, .streams = {{.pieces = {bytes}}}}, code}, options);
}

Reference decode_with_libipt(Bytes trace, const Memory& memory) {
  std::vector<std::uint8_t> copy(trace.size());
  std::memcpy(copy.data(), trace.data(), trace.size());
  const pt_config config = config_over(copy.data(), copy.size());
  const std::unique_ptr<pt_insn_decoder, void (*)(pt_insn_decoder*)> decoder{pt_insn_alloc_decoder(&config),
                                                                             pt_insn_free_decoder};
  pt_image_set_callback(pt_insn_get_image(decoder.get()), read_for_libipt, const_cast<Memory*>(&memory));

  Reference reference;
  int status = pt_insn_sync_forward(decoder.get());
  while (status >= 0) {
    if ((status & pts_event_pending) != 0) {
      pt_event event;
      status = pt_insn_event(decoder.get(), &event, sizeof event);
    } else {
      pt_insn instruction{};
      status = pt_insn_next(decoder.get(), &instruction, sizeof instruction);
      if (status >= 0) reference.addresses.push_back(instruction.ip);
    }
  }
  if (status != -pte_eos) reference.error = pt_errstr(pt_errcode(status));
  return reference;
}

}  // namespace hodo::pt::test
