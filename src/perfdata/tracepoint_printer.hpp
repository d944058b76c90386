#pragma once

#include <memory>
#include <optional>

#include "base/core/bytes.hpp"
#include "base/core/text_buffer.hpp"

namespace hodo::perfdata {

/// Prints tracepoint payloads as the kernel would. Not for use by two threads.
class TracepointPrinter {
 public:
  explicit TracepointPrinter(Bytes tracing_data);
  ~TracepointPrinter();

  /// Prints nothing for a tracepoint that the file does not describe, and a remark in brackets for damage.
  void print(TextBuffer& out, std::uint64_t id, Bytes payload);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hodo::perfdata
