// The notes that describe a binary's USDT probes.
#include "probes/sites.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  for (const auto& probe :
       hodo::probes::parse_sdt_notes(std::as_bytes(std::span{data, size}), hodo::ElfAddress{4096})) {
    if (probe.provider.size() + probe.name.size() > size) __builtin_trap();
  }
  return 0;
}
