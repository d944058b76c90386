#include "perfdata/tracepoint_printer.hpp"

#include <map>
#include <mutex>
#include <vector>

extern "C" {
#include <traceevent/event-parse.h>
}

#include "perfdata/tracepoint_guard.hpp"
#include "perfdata/tracepoints.hpp"

namespace hodo::perfdata {
namespace {

/// libtraceevent's parser keeps its state in globals.
std::mutex parser_mutex;

}  // namespace

struct TracepointPrinter::State {
  struct Parsed {
    tep_event* event = nullptr;
    PayloadRules rules;
  };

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

  /// Null if the description is absent or damaged. A new one is first tried on `payload` in another process.
  const Parsed* parsed(std::uint64_t id, Bytes payload) {
    const auto [entry, is_new] = events.try_emplace(id);
    if (const auto* format = is_new ? formats.find(id) : nullptr) {
      const std::lock_guard lock{parser_mutex};
      const auto trial = [&] {
        tep_reset_function_resolver(handle);  // It takes locks that another thread may have held at the fork.
        if (const auto tried = parse(*format); tried && tried->rules.has_all_fields(payload)) render(*tried, payload);
        tep_free(handle);
      };
      if (survives(trial)) entry->second = parse(*format);
    }
    return entry->second ? &*entry->second : nullptr;
  }

  [[nodiscard]] std::optional<Parsed> parse(const TracepointFormats::Format& format) const {
    tep_event* event = nullptr;
    tep_parse_format(handle, &event, format.text.data(), format.text.size(), std::string{format.system}.c_str());
    if (event == nullptr || event->format.common_fields == nullptr) return std::nullopt;
    return Parsed{event, PayloadRules{*event}};
  }

  /// Where the print format cannot be evaluated, this gives the fields one by one.
  std::string_view render(const Parsed& parsed, Bytes payload) {
    const auto end = std::copy(payload.begin(), payload.end(), padded.begin());
    tep_record record{};
    record.data = padded.data();
    record.size = static_cast<int>(payload.size());
    trace_seq_reset(&text);
    if (parsed.rules.suits_format(payload) && tep_data_type(handle, &record) == parsed.event->id) {
      tep_print_event(handle, &text, &record, "%s", TEP_PRINT_INFO);
    } else {
      append_fields(*parsed.event, record);
    }
    std::fill(padded.begin(), end, std::byte{});
    return {text.buffer, text.len};
  }

  void append_fields(const tep_event& event, const tep_record& record) {
    trace_seq_puts(&text, "[not formatted]");
    for (auto* field = event.format.fields; field != nullptr; field = field->next) {
      unsigned long long value = 0;
      if ((field->flags & TEP_FIELD_IS_ARRAY) != 0 || tep_read_number_field(field, record.data, &value) != 0) continue;
      trace_seq_printf(&text, " %s=%llu", field->name, value);
    }
  }

  static char* resolve(void* self, unsigned long long* address, char** module) {
    auto& state = *static_cast<State*>(self);
    std::uint64_t start = *address;
    state.function_name = state.find_function(start);
    *address = start;
    *module = nullptr;
    return state.function_name.empty() ? nullptr : state.function_name.data();
  }

  FindFunction find_function;
  std::string function_name;
  TracepointFormats formats;
  tep_handle* handle = tep_alloc();
  trace_seq text{};
  std::map<std::uint64_t, std::optional<Parsed>> events;
  std::vector<std::byte> padded = std::vector<std::byte>(padded_payload_size);
};

TracepointPrinter::TracepointPrinter(Bytes tracing_data, FindFunction find_function)
    : state_{std::make_unique<State>(tracing_data)} {
  state_->find_function = std::move(find_function);
  if (state_->find_function) tep_set_function_resolver(state_->handle, State::resolve, state_.get());
}

TracepointPrinter::~TracepointPrinter() = default;

void TracepointPrinter::print(TextBuffer& out, std::uint64_t id, Bytes payload) {
  if (payload.empty() || state_->formats.find(id) == nullptr) return;
  const auto* parsed = state_->parsed(id, payload);
  if (parsed == nullptr) return out.append("[damaged description]");
  if (!parsed->rules.has_all_fields(payload)) return out.append("[payload shorter than its description]");
  out.append(state_->render(*parsed, payload));
}

}  // namespace hodo::perfdata
