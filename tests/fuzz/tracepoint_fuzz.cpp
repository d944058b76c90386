// A tracepoint's description as the kernel gives it, then a NUL, then a payload to print by it.
#include "perfdata/tracepoint_field.hpp"
#include "perfdata/tracepoint_printer.hpp"
#include "support/tracing_data.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hodo;
  constexpr std::uint64_t id = 7;
  const Bytes input = std::as_bytes(std::span{data, size});
  const std::string_view description = text_before_nul(input);
  const Bytes payload = input.subspan(std::min(description.size() + 1, size));
  const auto tracing_data = test::tracing_data_of(description);
  perfdata::TracepointPrinter printer{tracing_data.bytes()};
  TextBuffer text;
  printer.print(text, id, payload);
  for (const auto& field : fields_of(perfdata::TracepointFormats{tracing_data.bytes()}, id)) {
    text.decimal(field.number(payload).value_or(0));
    text.append(field.text(payload));
  }
  return 0;
}
