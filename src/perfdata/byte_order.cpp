#include "perfdata/byte_order.hpp"

#include <algorithm>

#include "perfdata/sample_fields.hpp"

namespace hodo::perfdata {
namespace {

/// Swaps fields one after another, stopping at the end of the bytes.
class Swapper {
 public:
  explicit Swapper(std::span<std::byte> bytes) : rest_{bytes} {}

  /// Returns the field's value.
  std::uint64_t field(std::size_t size) {
    const auto bytes = skip(size);
    std::reverse(bytes.begin(), bytes.end());
    std::uint64_t value = 0;
    std::copy(bytes.begin(), bytes.end(), reinterpret_cast<std::byte*>(&value));
    return value;
  }
  /// One digit for each field's size.
  void fields(std::string_view sizes) {
    for (const char size : sizes) field(static_cast<std::size_t>(size - '0'));
  }
  void words(std::uint64_t count = UINT64_MAX) {
    for (; count > 0 && !rest_.empty(); --count) field(8);
  }
  /// A word of bit-fields, which a big-endian compiler lays out from the top. The rest of it is single flags.
  void bit_fields(std::initializer_list<unsigned> widths) {
    std::byte* const start = rest_.data();
    if (rest_.size() < 8) return;
    const std::uint64_t stored = field(8);
    std::uint64_t native = 0;
    const auto* width = widths.begin();
    for (unsigned at = 0; at < 64;) {
      const unsigned bits = width == widths.end() ? 1 : *width++;
      native |= (stored >> (64 - at - bits) & ((1ULL << bits) - 1)) << at;
      at += bits;
    }
    std::memcpy(start, &native, 8);
  }
  std::span<std::byte> skip(std::uint64_t size) {
    const auto bytes = rest_.first(std::min(size, rest_.size()));
    rest_ = rest_.subspan(bytes.size());
    return bytes;
  }
  [[nodiscard]] bool done() const { return rest_.empty(); }

 private:
  std::span<std::byte> rest_;
};

void swap_sample(Swapper swapper, const perf_event_attr& attr) {
  const auto type = attr.sample_type;
  const auto words = [&](std::uint64_t flags, std::uint64_t wanted) {
    swapper.words(size_of_fields(flags, wanted) / 8);
  };
  words(type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP);
  if (type & PERF_SAMPLE_TID) swapper.fields("44");
  words(type, PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
  if (type & PERF_SAMPLE_CPU) swapper.fields("44");
  words(type, PERF_SAMPLE_PERIOD);
  if (type & PERF_SAMPLE_READ) {
    const std::uint64_t first = swapper.field(8);
    words(attr.read_format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    const std::uint64_t extra = size_of_fields(attr.read_format, PERF_FORMAT_ID | PERF_FORMAT_LOST) / 8;
    swapper.words(attr.read_format & PERF_FORMAT_GROUP ? first * (1 + extra) : extra);
  }
  if (type & PERF_SAMPLE_CALLCHAIN) swapper.words(swapper.field(8));
  if (type & PERF_SAMPLE_RAW) swapper.skip(swapper.field(4));
  if (type & PERF_SAMPLE_BRANCH_STACK) {
    std::uint64_t count = swapper.field(8);
    words(attr.branch_sample_type, PERF_SAMPLE_BRANCH_HW_INDEX);
    for (; count > 0 && !swapper.done(); --count) {
      swapper.words(2);
      swapper.bit_fields({1, 1, 1, 1, 16, 4, 2, 4, 3});
    }
  }
  swapper.words();
}

/// The event whose id is in a record that is still big-endian.
template <class Find>
const Event* find_in_swapped(std::span<std::byte> body, const EventList& events, Find find) {
  if (events.all().size() <= 1) return events.all().empty() ? nullptr : events.all().data();
  Swapper{body}.words();
  const Event* event = find();
  Swapper{body}.words();
  return event;
}

void swap_trailer(std::span<std::byte>& body, const RecordView& record, const EventList& events) {
  const Event* event = find_in_swapped(body, events, [&] { return events.trailer(record).event; });
  if (event == nullptr || !event->attr.sample_id_all) return;
  const auto size = std::min(body.size(), size_of_fields(event->attr.sample_type, trailer_fields));
  perf_event_attr layout{};
  layout.sample_type = event->attr.sample_type & trailer_fields & ~std::uint64_t{PERF_SAMPLE_IDENTIFIER};
  swap_sample(Swapper{body.last(size)}, layout);
  body = body.first(body.size() - size);
}

/// The sizes of a record's leading integers. Nothing means that it is all words.
std::optional<std::string_view> leading_fields(const perf_event_header& header) {
  switch (header.type) {
    case PERF_RECORD_MMAP: return "44888";
    case PERF_RECORD_MMAP2:
      return header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID ? "4488811111111111111111111111144" : "44888448844";
    case PERF_RECORD_COMM:
    case PERF_RECORD_ITRACE_START:
    case PERF_RECORD_SWITCH_CPU_WIDE: return "44";
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: return "44448";
    case PERF_RECORD_KSYMBOL: return "8422";
    case record_type::tracing_data:
    case record_type::build_id:
    case record_type::auxtrace_info: return "4";
    case record_type::auxtrace: return "888444";
    case record_type::auxtrace_error: return "44444488";
    case record_type::event_update: return "88";
    case record_type::event_type:
    case record_type::feature: return "8";
    default: return std::nullopt;
  }
}

}  // namespace

void swap_attr(std::span<std::byte> attr) {
  Swapper swapper{attr};
  swapper.fields("448888");
  swapper.bit_fields({1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2});
  swapper.fields("4488884484224488");
}

void swap_record(std::span<std::byte> record, const EventList& events) {
  Swapper{record}.fields("422");
  auto body = record.subspan(sizeof(perf_event_header));
  const RecordView view{load<perf_event_header>(record.data()), body};
  if (view.header.type == PERF_RECORD_SAMPLE) {
    const Event* event = find_in_swapped(body, events, [&] { return events.of_sample(body); });
    return event != nullptr ? swap_sample(Swapper{body}, event->attr) : Swapper{body}.words();
  }
  if (view.header.type == record_type::attr) {
    FileCursor cursor{body, true};
    cursor.skip(4);
    Swapper swapper{body};
    swap_attr(swapper.skip(std::max<std::uint32_t>(cursor.u32(), PERF_ATTR_SIZE_VER0)));
    return swapper.words();
  }
  if (view.header.type < record_type::attr) swap_trailer(body, view, events);
  const auto sizes = leading_fields(view.header);
  return sizes ? Swapper{body}.fields(*sizes) : Swapper{body}.words();
}

}  // namespace hodo::perfdata
