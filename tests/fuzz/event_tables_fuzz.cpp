#include <cstdint>
#include <tuple>

#include "base/core/error.hpp"
#include "events/intel_events.hpp"
#include "events/mapfile.hpp"
#include "metrics/intel_metrics.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hodo::events;
  const std::string_view text{reinterpret_cast<const char*>(data), size};
  try {
    if (text.starts_with('{')) {
      std::ignore = parse_intel_events(text, "input", "cpu");
    } else if (text.starts_with('[')) {
      PerfTables tables;
      tables.add_shared(text, "shared");
      tables.add(text, "input");
      std::ignore = read_perf_events(tables);
      std::ignore = hodo::metrics::read_perf_metrics(tables);
    } else {
      std::ignore = parse_mapfile(text, "input", CpuId::parse("GenuineIntel-6-55-4"));
    }
  } catch (const hodo::Error&) {
    return 0;
  }
  return 0;
}
