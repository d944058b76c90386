#include <cstdint>
#include <string>
#include <tuple>

#include "analysis/open.hpp"
#include "base/core/error.hpp"

// The first line is the value of --itrace, and the rest a recording with a processor trace.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hodo;
  const std::string_view input{reinterpret_cast<const char*>(data), size};
  const std::string_view letters = input.substr(0, input.find('\n'));
  try {
    const std::string bytes{input.substr(std::min(letters.size() + 1, size))};
    const auto session =
        analysis::open_session(perfdata::Recording::from_bytes(bytes), {.itrace = trace::parse_itrace(letters)});
    session->check({.inlined = false, .kernel_names = false, .branches = true, .target = true, .code = true});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
