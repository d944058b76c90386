#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hodo::replay {

/// The address filters that a trace was recorded with.
class TraceFilter {
 public:
  TraceFilter() = default;
  /// Reads the form that the kernel was given, such as "filter 0x1000/0x80@/bin/ls". Throws an Error if malformed.
  explicit TraceFilter(std::string_view text);

  [[nodiscard]] bool empty() const { return ranges_.empty(); }

  /// Whether the processor stops tracing on a branch to this offset of `file`, or to this kernel address if `file` is
  /// empty.
  [[nodiscard]] bool ends_trace(std::string_view file, std::uint64_t position) const;

 private:
  struct Range {
    bool traced = false;  ///< Otherwise tracing halts on entering it.
    std::uint64_t start = 0;
    std::uint64_t size = 0;
    std::string file;
  };

  std::vector<Range> ranges_;
};

}  // namespace hodo::replay
