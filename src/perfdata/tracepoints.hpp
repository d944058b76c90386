#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/bytes.hpp"
#include "base/text_buffer.hpp"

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

/// Prints tracepoint payloads as the kernel would. Not for use by two threads.
class TracepointPrinter {
 public:
  explicit TracepointPrinter(Bytes tracing_data);
  ~TracepointPrinter();

  /// Prints nothing for a tracepoint that the file does not describe.
  void print(TextBuffer& out, std::uint64_t id, Bytes payload);
  /// An integer field, such as sched_switch's "next_pid".
  [[nodiscard]] std::optional<std::uint64_t> field(std::uint64_t id, const char* name, Bytes payload);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hodo::perfdata
