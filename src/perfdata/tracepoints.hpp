#pragma once

#include <map>
#include <string>

#include "base/core/bytes.hpp"

namespace hodo::perfdata {

/// The tracepoint descriptions in a recording's tracing data, which must outlive this.
class TracepointFormats {
 public:
  struct Format {
    std::string_view system;
    std::string_view name;
    std::string_view text;
  };

  /// Keeps what precedes any damage.
  explicit TracepointFormats(Bytes tracing_data);

  [[nodiscard]] const Format* find(std::uint64_t id) const;
  /// "sched:sched_switch"; empty if unknown.
  [[nodiscard]] std::string name(std::uint64_t id) const;

  bool big_endian = false;
  int long_size = 8;

 private:
  std::map<std::uint64_t, Format> formats_;
};

}  // namespace hodo::perfdata
