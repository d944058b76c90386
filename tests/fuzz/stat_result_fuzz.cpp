// Whatever reads as a saved result must also merge and be written again.
#include <cstdint>

#include "base/core/error.hpp"
#include "merge/count_merger.hpp"
#include "results/result_json.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  hodo::TextBuffer written;
  try {
    auto result = hodo::results::parse_result({reinterpret_cast<const char*>(data), size}, "input");
    hodo::merge::Roster roster{2};
    hodo::merge::CountMerger merger{roster, true};
    merger.add("first", result);
    result.job.rank.reset();
    merger.add("second", result);
    write_result_json(written, std::move(merger).finish());
  } catch (const hodo::Error&) {
    return 0;
  }
  static_cast<void>(hodo::results::parse_result(written.view(), "written"));
  return 0;
}
