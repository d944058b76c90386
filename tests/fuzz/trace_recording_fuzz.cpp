#include <cstdint>
#include <string>
#include <tuple>

#include "base/core/error.hpp"
#include "replay/scan/session.hpp"

// The first line is the value of --itrace, and the rest a recording with a processor trace.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hodo;
  const std::string_view input{reinterpret_cast<const char*>(data), size};
  const std::string_view letters = input.substr(0, input.find('\n'));
  try {
    replay::Options options{.detail = {.inlined = false, .branches = true, .kernel_names = false},
                            .itrace = replay::parse_itrace(letters)};
    const std::string bytes{input.substr(std::min(letters.size() + 1, size))};
    replay::Session session{perfdata::Recording::from_bytes(bytes), std::move(options)};
    session.count_samples();
    std::ignore = session.ledger();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
