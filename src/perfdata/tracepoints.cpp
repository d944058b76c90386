#include "perfdata/tracepoints.hpp"

#include <fmt/format.h>

#include <mutex>
#include <vector>

extern "C" {
#include <traceevent/event-parse.h>
}

#include "base/text.hpp"
#include "perfdata/byte_order.hpp"

namespace hodo::perfdata {
namespace {

constexpr std::string_view tracing_magic = "\027\010\104tracing";

std::string_view labelled_line(std::string_view text, std::string_view label) {
  const auto start = text.find(label);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + label.size());
  return trim(text.substr(0, text.find('\n')));
}

/// libtraceevent's parser keeps its state in globals.
std::mutex parser_mutex;

}  // namespace

TracepointFormats::TracepointFormats(Bytes tracing_data) {
  // simpleperf puts a length in front.
  const auto start = as_text(tracing_data).substr(0, 32).find(tracing_magic);
  if (start == std::string_view::npos) return;
  Cursor preamble{tracing_data.subspan(start + tracing_magic.size())};
  preamble.c_string();
  big_endian = preamble.u8() != 0;
  long_size = preamble.u8() == 4 ? 4 : 8;
  preamble.skip(4);

  FileCursor cursor{preamble.rest(), big_endian};
  for (int ring_description = 0; ring_description < 2; ++ring_description) {
    cursor.c_string();
    cursor.skip(cursor.u64());
  }
  const auto read_system = [&](std::string_view system) {
    for (auto left = cursor.u32(); left > 0 && cursor.ok(); --left) {
      const auto text = as_text(cursor.take(cursor.u64()));
      if (const auto id = parse_unsigned(labelled_line(text, "\nID:"))) {
        formats_[*id] = {system, labelled_line(text, "name:"), text};
      }
    }
  };
  read_system("ftrace");
  for (auto left = cursor.u32(); left > 0 && cursor.ok(); --left) read_system(cursor.c_string());
}

const TracepointFormats::Format* TracepointFormats::find(std::uint64_t id) const {
  const auto found = formats_.find(id);
  return found == formats_.end() ? nullptr : &found->second;
}

std::string TracepointFormats::name(std::uint64_t id) const {
  const Format* format = find(id);
  return format == nullptr ? "" : fmt::format("{}:{}", format->system, format->name);
}

struct TracepointPrinter::State {
  explicit State(Bytes tracing_data) : formats{tracing_data} {
    const std::lock_guard lock{parser_mutex};
    tep_set_loglevel(TEP_LOG_NONE);
    tep_set_file_bigendian(handle, formats.big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_local_bigendian(handle, TEP_LITTLE_ENDIAN);
    tep_set_long_size(handle, formats.long_size);
    trace_seq_init(&text);
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    trace_seq_destroy(&text);
    tep_free(handle);
  }

  tep_event* parsed(std::uint64_t id) {
    const auto [entry, is_new] = events.try_emplace(id, nullptr);
    if (const auto* format = is_new ? formats.find(id) : nullptr) {
      const std::lock_guard lock{parser_mutex};
      tep_parse_format(handle, &entry->second, format->text.data(), format->text.size(),
                       std::string{format->system}.c_str());
    }
    return entry->second;
  }

  /// The library trusts a field's place, so each is checked here first.
  static bool fits(const tep_format_field& field, std::size_t payload_size) {
    return field.offset >= 0 && field.size >= 0 && std::size_t(field.offset) + std::size_t(field.size) <= payload_size;
  }

  TracepointFormats formats;
  tep_handle* handle = tep_alloc();
  trace_seq text{};
  std::map<std::uint64_t, tep_event*> events;
  /// A payload is copied here. A dynamic field's offset and length, which are 16 bits each, cannot lead outside.
  std::vector<std::byte> padded = std::vector<std::byte>(4 << 16);
};

TracepointPrinter::TracepointPrinter(Bytes tracing_data) : state_{std::make_unique<State>(tracing_data)} {}

TracepointPrinter::~TracepointPrinter() = default;

void TracepointPrinter::print(TextBuffer& out, std::uint64_t id, Bytes payload) {
  tep_event* event = state_->parsed(id);
  if (event == nullptr || payload.size() < 2 || event->format.common_fields == nullptr) return;
  for (const auto* fields : {event->format.common_fields, event->format.fields}) {
    for (const auto* field = fields; field != nullptr; field = field->next) {
      if (!State::fits(*field, payload.size())) return out.append("[payload shorter than its description]");
    }
  }
  const auto end = std::copy(payload.begin(), payload.end(), state_->padded.begin());
  tep_record record{};
  record.data = state_->padded.data();
  record.size = static_cast<int>(payload.size());
  trace_seq_reset(&state_->text);
  tep_print_event(state_->handle, &state_->text, &record, "%s", TEP_PRINT_INFO);
  out.append({state_->text.buffer, state_->text.len});
  std::fill(state_->padded.begin(), end, std::byte{});
}

std::optional<std::uint64_t> TracepointPrinter::field(std::uint64_t id, const char* name, Bytes payload) {
  tep_event* event = state_->parsed(id);
  tep_format_field* found = event == nullptr ? nullptr : tep_find_any_field(event, name);
  unsigned long long value = 0;
  if (found == nullptr || !State::fits(*found, payload.size())) return std::nullopt;
  return tep_read_number_field(found, payload.data(), &value) == 0 ? std::optional<std::uint64_t>{value} : std::nullopt;
}

}  // namespace hodo::perfdata
