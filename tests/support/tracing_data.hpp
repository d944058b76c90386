#pragma once

#include <string_view>

#include "perfdata/write/byte_builder.hpp"

namespace hodo::test {

/// A recording's tracing data, with one tracepoint's description as the kernel gives it.
inline perfdata::ByteBuilder tracing_data_of(std::string_view description) {
  perfdata::ByteBuilder out;
  out.padded("\x17\x08\x44tracing0.6", 1);
  out.put(to_bytes({"\0\x08\0\x10\0\0", 6}));  // Little-endian, the size of a long and that of a page.
  for (const char* name : {"header_page", "header_event"}) {
    out.padded(name, 1);
    out.u64(0);
  }
  out.u32(1);
  out.u64(description.size());
  out.put(to_bytes(description));
  return out;
}

}  // namespace hodo::test
