#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/core/bytes.hpp"
#include "base/core/text_buffer.hpp"

namespace hodo::perfdata {

/// Prints tracepoint payloads as the kernel would. Not for use by two threads.
class TracepointPrinter {
 public:
  /// The name of the kernel's function at an address, which it lowers to the function's start; empty if there is none.
  using FindFunction = std::function<std::string_view(std::uint64_t& address)>;

  explicit TracepointPrinter(Bytes tracing_data, FindFunction find_function = {});
  ~TracepointPrinter();

  /// Prints nothing for a tracepoint that the file does not describe, and a remark in brackets for damage.
  void print(TextBuffer& out, std::uint64_t id, Bytes payload);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hodo::perfdata
