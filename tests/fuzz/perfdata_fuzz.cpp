// A whole recording: the reader, replay, unwinding and script's text.
#include "base/core/error.hpp"
#include "output/script/script.hpp"
#include "replay/scan/session.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hodo;
  // A root that holds no binaries: the fuzzer must not depend on this machine's files.
  static const auto library = std::make_shared<symbols::Library>(symbols::SearchOptions{.symfs = "/proc/self/fdinfo"});
  try {
    replay::Session session{perfdata::Recording::from_bytes({reinterpret_cast<const char*>(data), size}),
                            {.detail = {.branches = true, .kernel_names = false}, .library = library}};
    output::script::ScriptOptions options;
    options.fields.add("+brstack,+uregs,+addr,+data_src");
    Output text;
    write_script(text, session, options);
    session.count_samples();
    (void)session.account();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
