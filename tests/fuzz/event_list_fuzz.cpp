#include <cstdint>

#include "base/core/error.hpp"
#include "events/resolver.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hodo::events;
  // A hybrid CPU has the most paths, and few names to search for suggestions.
  static const Machine machine{{.sysfs_root = "", .cpu = CpuId::parse("GenuineIntel-6-AA")}};
  static const Resolver resolver{machine, {"jitter"}};
  try {
    for (const auto& group : resolver.resolve_list({reinterpret_cast<const char*>(data), size})) {
      if (group.events.empty()) __builtin_trap();
    }
  } catch (const hodo::Error&) {
    return 0;
  }
  return 0;
}
