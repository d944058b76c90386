// A whole recording: the reader, replay, unwinding and script's text.
#include "base/core/error.hpp"
#include "output/script/printer.hpp"
#include "replay/scan/session.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hodo;
  // A root that holds no binaries: the fuzzer must not depend on this machine's files.
  static const auto library = std::make_shared<symbols::Library>(symbols::SearchOptions{.symfs = "/proc/self/fdinfo"});
  try {
    replay::Session session{perfdata::Recording::from_bytes({reinterpret_cast<const char*>(data), size}),
                            {.library = library}};
    output::script::ScriptStyle style;
    style.fields.add("+brstack,+uregs,+addr,+data_src");
    std::array printers{output::script::Printer{session.recording().header(), session.events(), style, 1}};
    const replay::Columns columns{.offsets = true, .kernel_names = false, .branches = true, .target = true};
    session.scan({.columns = columns, .by_time = true}, {store::pointers_to(printers)});
    session.check(columns);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
