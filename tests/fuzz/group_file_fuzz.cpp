#include <cstdint>
#include <tuple>

#include "base/core/error.hpp"
#include "metrics/group_file.hpp"
#include "metrics/intel_metrics.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hodo::metrics;
  const std::string_view text{reinterpret_cast<const char*>(data), size};
  try {
    const bool is_json = text.starts_with('{') || text.starts_with('[');
    const auto group = is_json ? parse_intel_metrics(text, "input").all : parse_group_file(text, "input");
    for (const auto& metric : group.metrics) {
      std::ignore = metric.evaluate([](std::string_view) { return 3.0; }, 1);
      if (Formula::parse(metric.formula.text()).variables() != metric.formula.variables()) __builtin_trap();
    }
  } catch (const hodo::Error&) {
    return 0;
  }
  return 0;
}
